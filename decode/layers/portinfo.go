package layers

// PortInfo is the state and configuration of the port that the modifier names.
//
//mad:layout portinfo 64
//mad:attribute 0x0015 SMP
//mad:wireshark portinfo
type PortInfo struct {
	BaseLayer
	MKey                                uint64            `bits:"0+64" mask:"0" is:"secret" ws:"m_key"`
	GIDPrefix                           uint64            `bits:"64+64" mask:"1" is:"hex" ws:"guid"`
	LID                                 LID               `bits:"128+16" mask:"2"`
	MasterSMLID                         LID               `bits:"144+16" mask:"3"`
	CapabilityMask                      PortCapabilities  `bits:"160+32" mask:"4"`
	DiagCode                            uint16            `bits:"192+16" mask:"5" is:"hex"`
	MKeyLeasePeriod                     uint16            `bits:"208+16" mask:"6" ws:"m_keyleaseperiod"` // In seconds.
	LocalPortNum                        uint8             `bits:"224+8" mask:"7"`                        // The port by which the request arrived.
	LinkWidthEnabled                    LinkWidth         `bits:"232+8" mask:"8" wsfault:"does not know 2x"`
	LinkWidthSupported                  LinkWidth         `bits:"240+8" mask:"9" wsfault:"does not know 2x"`
	LinkWidthActive                     LinkWidth         `bits:"248+8" mask:"10" wsfault:"does not know 2x"`
	LinkSpeedSupported                  LinkSpeed         `bits:"256+4" mask:"11"`
	PortState                           PortState         `bits:"260+4" mask:"12"`
	PortPhysicalState                   PhysicalState     `bits:"264+4" mask:"13"`
	LinkDownDefaultState                PhysicalState     `bits:"268+4" mask:"14"`
	MKeyProtectBits                     uint8             `bits:"272+2" mask:"15" ws:"m_keyprotectbits"`
	LMC                                 uint8             `bits:"277+3" mask:"17"`                                                                              // The port has 2ⁿ LIDs.
	LinkSpeedActive                     LinkSpeed         `bits:"280+4" mask:"18" wsfault:"shows it as the link's speed even when an extended speed is active"` // An active extended speed overrides it.
	LinkSpeedEnabled                    LinkSpeed         `bits:"284+4" mask:"19"`
	NeighborMTU                         MTU               `bits:"288+4" mask:"20"`
	MasterSMSL                          uint8             `bits:"292+4" mask:"21"`
	VLCap                               VLs               `bits:"296+4" mask:"22"`
	InitType                            uint8             `bits:"300+4" mask:"23" is:"hex"`
	VLHighLimit                         uint8             `bits:"304+8" mask:"24"`
	VLArbitrationHighCap                uint8             `bits:"312+8" mask:"25"`
	VLArbitrationLowCap                 uint8             `bits:"320+8" mask:"26"`
	InitTypeReply                       uint8             `bits:"328+4" mask:"27" is:"hex"`
	MTUCap                              MTU               `bits:"332+4" mask:"28"`
	VLStallCount                        uint8             `bits:"336+3" mask:"29"`
	HOQLife                             uint8             `bits:"339+5" mask:"30"` // How long a packet may wait at the head of a queue: 4.096 µs × 2ⁿ, or for ever above 19.
	OperationalVLs                      VLs               `bits:"344+4" mask:"31"`
	PartitionEnforcementInbound         bool              `bits:"348+1" mask:"32"`
	PartitionEnforcementOutbound        bool              `bits:"349+1" mask:"33"`
	FilterRawInbound                    bool              `bits:"350+1" mask:"34"`
	FilterRawOutbound                   bool              `bits:"351+1" mask:"35"`
	MKeyViolations                      uint16            `bits:"352+16" mask:"36" is:"counter" ws:"m_keyviolations"`
	PKeyViolations                      uint16            `bits:"368+16" mask:"37" is:"counter" ws:"p_keyviolations"`
	QKeyViolations                      uint16            `bits:"384+16" mask:"38" is:"counter" ws:"q_keyviolations"`
	GUIDCap                             uint8             `bits:"400+8" mask:"39"`
	ClientReregister                    bool              `bits:"408+1" mask:"40"` // Asks the port's clients to repeat their joins and subscriptions.
	MulticastPKeyTrapSuppressionEnabled uint8             `bits:"409+2" mask:"41" ws:"-"`
	SubnetTimeout                       Timeout           `bits:"411+5" mask:"42"`
	RespTimeValue                       Timeout           `bits:"419+5" mask:"44"`
	LocalPhyErrors                      uint8             `bits:"424+4" mask:"45"` // The threshold for trap 129.
	OverrunErrors                       uint8             `bits:"428+4" mask:"46"` // The threshold for trap 130.
	MaxCreditHint                       uint16            `bits:"432+16" mask:"47"`
	LinkSpeedExtActive2                 LinkSpeedExt2     `bits:"449+2" ws:"-"`
	LinkSpeedExtSupported2              LinkSpeedExt2     `bits:"451+2" ws:"-"`
	LinkSpeedExtEnabled2                LinkSpeedExt2     `bits:"453+3" ws:"-"`
	LinkRoundTripLatency                uint32            `bits:"456+24" mask:"49"`
	CapabilityMask2                     PortCapabilities2 `bits:"480+16" mask:"50" ws:"-"`
	LinkSpeedExtActive                  LinkSpeedExt      `bits:"496+4" mask:"51" ws:"-"`
	LinkSpeedExtSupported               LinkSpeedExt      `bits:"500+4" mask:"52" ws:"-"`
	LinkSpeedExtEnabled                 LinkSpeedExt      `bits:"507+5" mask:"54" ws:"-"`
}

// PortState is the logical state of a port.
//
//mad:enum
type PortState uint8

// The port states, in the order of a bring-up.
const (
	PortStateNoChange    PortState = 0 // NoChange
	PortStateDown        PortState = 1 // Down
	PortStateInit        PortState = 2 // Init
	PortStateArmed       PortState = 3 // Armed
	PortStateActive      PortState = 4 // Active
	PortStateActiveDefer PortState = 5 // ActiveDefer
)

// PhysicalState is the state of a port's link training.
//
//mad:enum
type PhysicalState uint8

// The physical states.
const (
	PhysicalStateNoChange          PhysicalState = 0 // NoChange
	PhysicalStateSleep             PhysicalState = 1 // Sleep
	PhysicalStatePolling           PhysicalState = 2 // Polling
	PhysicalStateDisabled          PhysicalState = 3 // Disabled
	PhysicalStateTraining          PhysicalState = 4 // PortConfigurationTraining
	PhysicalStateLinkUp            PhysicalState = 5 // LinkUp
	PhysicalStateLinkErrorRecovery PhysicalState = 6 // LinkErrorRecovery
	PhysicalStatePhyTest           PhysicalState = 7 // PhyTest
)

// VLs is a range of data virtual lanes.
//
//mad:enum
type VLs uint8

const (
	_ VLs = 0 // NoChange
	_ VLs = 1 // VL0
	_ VLs = 2 // VL0-1
	_ VLs = 3 // VL0-3
	_ VLs = 4 // VL0-7
	_ VLs = 5 // VL0-14
)

// PortCapabilities is the CapabilityMask of PortInfo.
//
//mad:flags
type PortCapabilities uint32

// The port capabilities.
const (
	CapIsSM                         PortCapabilities = 1 << 1  // IsSM
	CapNotice                       PortCapabilities = 1 << 2  // IsNoticeSupported
	CapTrap                         PortCapabilities = 1 << 3  // IsTrapSupported
	CapOptionalIPD                  PortCapabilities = 1 << 4  // IsOptionalIPDSupported
	CapAutomaticMigration           PortCapabilities = 1 << 5  // IsAutomaticMigrationSupported
	CapSLMapping                    PortCapabilities = 1 << 6  // IsSLMappingSupported
	CapMKeyNVRAM                    PortCapabilities = 1 << 7  // IsMKeyNVRAM
	CapPKeyNVRAM                    PortCapabilities = 1 << 8  // IsPKeyNVRAM
	CapLEDInfo                      PortCapabilities = 1 << 9  // IsLEDInfoSupported
	CapIsSMDisabled                 PortCapabilities = 1 << 10 // IsSMDisabled
	CapSystemImageGUID              PortCapabilities = 1 << 11 // IsSystemImageGUIDSupported
	CapPKeySwitchExternalPortTrap   PortCapabilities = 1 << 12 // IsPKeySwitchExternalPortTrapSupported
	CapCableInfo                    PortCapabilities = 1 << 13 // IsCableInfoSupported
	CapExtendedSpeeds               PortCapabilities = 1 << 14 // IsExtendedSpeedsSupported
	CapCapabilityMask2              PortCapabilities = 1 << 15 // IsCapabilityMask2Supported
	CapCommunicationManagement      PortCapabilities = 1 << 16 // IsCommunicationManagementSupported
	CapSNMPTunneling                PortCapabilities = 1 << 17 // IsSNMPTunnelingSupported
	CapReinit                       PortCapabilities = 1 << 18 // IsReinitSupported
	CapDeviceManagement             PortCapabilities = 1 << 19 // IsDeviceManagementSupported
	CapVendorClass                  PortCapabilities = 1 << 20 // IsVendorClassSupported
	CapDRNotice                     PortCapabilities = 1 << 21 // IsDRNoticeSupported
	CapCapabilityMaskNotice         PortCapabilities = 1 << 22 // IsCapabilityMaskNoticeSupported
	CapBootManagement               PortCapabilities = 1 << 23 // IsBootManagementSupported
	CapLinkRoundTripLatency         PortCapabilities = 1 << 24 // IsLinkRoundTripLatencySupported
	CapClientReregistration         PortCapabilities = 1 << 25 // IsClientReregistrationSupported
	CapOtherLocalChangesNotice      PortCapabilities = 1 << 26 // IsOtherLocalChangesNoticeSupported
	CapLinkSpeedWidthPairsTable     PortCapabilities = 1 << 27 // IsLinkSpeedWidthPairsTableSupported
	CapVendorSpecificMadsTable      PortCapabilities = 1 << 28 // IsVendorSpecificMadsTableSupported
	CapMulticastPKeyTrapSuppression PortCapabilities = 1 << 29 // IsMulticastPKeyTrapSuppressionSupported
	CapMulticastFDBTop              PortCapabilities = 1 << 30 // IsMulticastFDBTopSupported
	CapHierarchyInfo                PortCapabilities = 1 << 31 // IsHierarchyInfoSupported
)

// PortCapabilities2 is the CapabilityMask2 of PortInfo.
//
//mad:flags
type PortCapabilities2 uint16

// The further port capabilities.
const (
	Cap2SetNodeDescription   PortCapabilities2 = 1 << 0  // IsSetNodeDescriptionSupported
	Cap2PortInfoExtended     PortCapabilities2 = 1 << 1  // IsPortInfoExtendedSupported
	Cap2Virtualization       PortCapabilities2 = 1 << 2  // IsVirtualizationSupported
	Cap2SwitchPortStateTable PortCapabilities2 = 1 << 3  // IsSwitchPortStateTableSupported
	Cap2LinkWidth2x          PortCapabilities2 = 1 << 4  // IsLinkWidth2xSupported
	Cap2LinkSpeedHDR         PortCapabilities2 = 1 << 5  // IsLinkSpeedHDRSupported
	Cap2MKeyProtectBitsExt   PortCapabilities2 = 1 << 6  // IsMKeyProtectBitsExtSupported
	Cap2EnhancedTrap128      PortCapabilities2 = 1 << 7  // IsEnhancedTrap128Supported
	Cap2PartitionTop         PortCapabilities2 = 1 << 8  // IsPartitionTopSupported
	Cap2EnhancedQoSArbiter   PortCapabilities2 = 1 << 9  // IsEnhancedQoSArbiterSupported
	Cap2LinkSpeedNDR         PortCapabilities2 = 1 << 10 // IsLinkSpeedNDRSupported
	Cap2ExtendedSpeeds2      PortCapabilities2 = 1 << 11 // IsExtendedSpeeds2Supported
	Cap2LinkSpeedXDR         PortCapabilities2 = 1 << 12 // IsLinkSpeedXDRSupported
)

// PortInfoExtended holds the forward error correction modes of a port.
//
//mad:layout portinfoextended 64
//mad:attribute 0x0033 SMP
type PortInfoExtended struct {
	BaseLayer
	CapabilityMask      ExtendedCapabilities `bits:"0+32" mask:"0"`
	FECModeActive       FECMode              `bits:"32+16" mask:"1"`
	FDRFECModeSupported uint16               `bits:"48+16" mask:"2" is:"hex"`
	FDRFECModeEnabled   uint16               `bits:"64+16" mask:"3" is:"hex"`
	EDRFECModeSupported uint16               `bits:"80+16" mask:"4" is:"hex"`
	EDRFECModeEnabled   uint16               `bits:"96+16" mask:"5" is:"hex"`
	HDRFECModeSupported uint16               `bits:"112+16" mask:"6" is:"hex"`
	HDRFECModeEnabled   uint16               `bits:"128+16" mask:"7" is:"hex"`
	NDRFECModeSupported uint16               `bits:"144+16" mask:"8" is:"hex"`
	NDRFECModeEnabled   uint16               `bits:"160+16" mask:"9" is:"hex"`
}

// ExtendedCapabilities is the CapabilityMask of PortInfoExtended.
//
//mad:flags
type ExtendedCapabilities uint32

// The extended port capabilities.
const (
	CapExtFECMode ExtendedCapabilities = 1 // IsFECModeSupported
)

// FECMode is a kind of forward error correction.
//
//mad:enum
type FECMode uint16

// The FEC modes.
const (
	FECNone                  FECMode = 0 // None
	FECFireCode              FECMode = 1 // FireCode
	FECReedSolomon           FECMode = 2 // RS-FEC
	FECLowLatencyReedSolomon FECMode = 3 // Low-latency RS-FEC
	FECReedSolomon2          FECMode = 4 // RS-FEC2
)

// MellanoxExtendedPortInfo says whether a port uses FDR10.
//
//mad:layout mlnxextportinfo 64
//mad:attribute 0xff90 SMP
type MellanoxExtendedPortInfo struct {
	BaseLayer
	StateChangeEnable  uint8             `bits:"24+8" is:"hex"`
	LinkSpeedSupported MellanoxLinkSpeed `bits:"56+8"`
	LinkSpeedEnabled   MellanoxLinkSpeed `bits:"88+8"`
	LinkSpeedActive    MellanoxLinkSpeed `bits:"120+8"`
}
