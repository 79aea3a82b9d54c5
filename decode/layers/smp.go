package layers

// NodeDescription is the name that a node gives itself.
//
//mad:layout nodedescription 64
//mad:attribute 0x0010 SMP
//mad:wireshark nodedescription
type NodeDescription struct {
	BaseLayer
	NodeString [64]byte `bits:"0+512" mask:"0" is:"text"`
}

// String returns the name, which may hold any bytes.
func (d *NodeDescription) String() string { return untilNUL(d.NodeString[:]) }

// NodeType says what a node is.
//
//mad:enum
type NodeType uint8

// The node types.
const (
	NodeTypeCA     NodeType = 1 // CA
	NodeTypeSwitch NodeType = 2 // Switch
	NodeTypeRouter NodeType = 3 // Router
)

// NodeInfo identifies a node, and the port by which it was reached.
//
//mad:layout nodeinfo 40
//mad:attribute 0x0011 SMP
//mad:wireshark nodeinfo
type NodeInfo struct {
	BaseLayer
	BaseVersion     uint8    `bits:"0+8" mask:"0"`
	ClassVersion    uint8    `bits:"8+8" mask:"1"`
	NodeType        NodeType `bits:"16+8" mask:"2"`
	NumPorts        uint8    `bits:"24+8" mask:"3"`
	SystemImageGUID GUID     `bits:"32+64" mask:"4"`
	NodeGUID        GUID     `bits:"96+64" mask:"5"`
	PortGUID        GUID     `bits:"160+64" mask:"6"`
	PartitionCap    uint16   `bits:"224+16" mask:"7"`
	DeviceID        uint16   `bits:"240+16" mask:"8" is:"hex"`
	Revision        uint32   `bits:"256+32" mask:"9" is:"hex"`
	LocalPortNum    uint8    `bits:"288+8" mask:"10"` // The port by which the request arrived.
	VendorID        OUI      `bits:"296+24" mask:"11"`
}

// SwitchInfo holds the table sizes and settings of a switch.
//
//mad:layout switchinfo 20
//mad:attribute 0x0012 SMP
//mad:wireshark switchinfo
type SwitchInfo struct {
	BaseLayer
	LinearFDBCap                      uint16 `bits:"0+16" mask:"0"`
	RandomFDBCap                      uint16 `bits:"16+16" mask:"1"`
	MulticastFDBCap                   uint16 `bits:"32+16" mask:"2"`
	LinearFDBTop                      uint16 `bits:"48+16" mask:"3"` // The highest LID that is forwarded.
	DefaultPort                       uint8  `bits:"64+8" mask:"4"`
	DefaultMulticastPrimaryPort       uint8  `bits:"72+8" mask:"5"`
	DefaultMulticastNotPrimaryPort    uint8  `bits:"80+8" mask:"6"`
	LifeTimeValue                     uint8  `bits:"88+5" mask:"7"` // How long a packet may stay in the switch: 4.096 µs × 2ⁿ, or for ever above 19.
	PortStateChange                   bool   `bits:"93+1" mask:"8"` // A port went down or came up. Writing 1 clears it.
	OptimizedSLtoVLMappingProgramming uint8  `bits:"94+2" mask:"9" name:"optimized_sl_to_vl_mapping_programming"`
	LIDsPerPort                       uint16 `bits:"96+16" mask:"10"`
	PartitionEnforcementCap           uint16 `bits:"112+16" mask:"11"`
	InboundEnforcementCap             bool   `bits:"128+1" mask:"12"`
	OutboundEnforcementCap            bool   `bits:"129+1" mask:"13"`
	FilterRawInboundCap               bool   `bits:"130+1" mask:"14"`
	FilterRawOutboundCap              bool   `bits:"131+1" mask:"15"`
	EnhancedPort0                     bool   `bits:"132+1" mask:"16" ws:"enhancedportzero"`
	MulticastFDBTop                   uint16 `bits:"144+16" is:"hex" ws:"-"`
}

// SMState is the role that a subnet manager has taken.
//
//mad:enum
type SMState uint8

// The states of a subnet manager.
const (
	SMStateNotActive   SMState = 0 // NotActive
	SMStateDiscovering SMState = 1 // Discovering
	SMStateStandby     SMState = 2 // Standby
	SMStateMaster      SMState = 3 // Master
)

// SMControl is what the modifier of a Set of SMInfo tells its receiver to do.
//
//mad:enum
type SMControl uint32

// The messages between subnet managers.
const (
	SMControlHandover    SMControl = 1 // Handover
	SMControlAcknowledge SMControl = 2 // Acknowledge
	SMControlDisable     SMControl = 3 // Disable
	SMControlStandby     SMControl = 4 // Standby
	SMControlDiscover    SMControl = 5 // Discover
)

// SMInfo describes a subnet manager: the sender's own in a Set.
//
//mad:layout sminfo 21
//mad:attribute 0x0020 SMP
//mad:wireshark sminfo
type SMInfo struct {
	BaseLayer
	GUID     GUID    `bits:"0+64" mask:"0"` // Of the port that the SM runs on.
	SMKey    uint64  `bits:"64+64" mask:"1" is:"secret" ws:"sm_key"`
	ActCount uint32  `bits:"128+32" mask:"2"` // Rises while the SM is alive.
	Priority uint8   `bits:"160+4" mask:"3"`
	SMState  SMState `bits:"164+4" mask:"4"`
}

// VendorDiag is one link in a chain of a vendor's diagnostic data.
//
//mad:layout vendordiag 64
//mad:attribute 0x0030 SMP
//mad:wireshark vendordiag
type VendorDiag struct {
	BaseLayer
	NextIndex uint16   `bits:"0+16"`
	DiagData  [60]byte `bits:"32+480" is:"opaque" wsfault:"starts it two bytes early"`
}

// LedInfo switches a node's beacon LED.
//
//mad:layout ledinfo 4
//mad:attribute 0x0031 SMP
//mad:wireshark ledinfo
type LedInfo struct {
	BaseLayer
	LedMask bool `bits:"0+1"`
}
