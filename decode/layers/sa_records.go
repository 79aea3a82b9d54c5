package layers

// NodeRecord is the SA's copy of a node's identity, one for each of its LIDs.
//
//mad:layout noderecord 108
//mad:attribute 0x0011 SA
type NodeRecord struct {
	BaseLayer
	LID             LID             `bits:"0+16" mask:"0" ws:"/sa.lid"`
	NodeInfo        NodeInfo        `bits:"32+320" mask:"2-13"`
	NodeDescription NodeDescription `bits:"352+512" mask:"14"`
}

// PortInfoRecord is the SA's copy of a PortInfo.
//
//mad:layout portinforecord 68
//mad:attribute 0x0012 SA
type PortInfoRecord struct {
	BaseLayer
	EndportLID LID      `bits:"0+16" mask:"0" ws:"/sa.endportlid"`
	PortNum    uint8    `bits:"16+8" mask:"1" ws:"/sa.portnum"`
	Options    uint8    `bits:"24+8" mask:"2" is:"hex"`
	PortInfo   PortInfo `bits:"32+512" mask:"3-57"`
}

// SLtoVLMappingTableRecord is the SA's copy of an SLtoVLMappingTable.
//
//mad:layout sltovlmappingtablerecord 16
//mad:attribute 0x0013 SA
//mad:wireshark sa
type SLtoVLMappingTableRecord struct {
	BaseLayer
	LID           LID                `bits:"0+16" mask:"0"`
	InputPortNum  uint8              `bits:"16+8" mask:"1"`
	OutputPortNum uint8              `bits:"24+8" mask:"2"`
	Table         SLtoVLMappingTable `bits:"64+64" ws:"-"`
}

// SwitchInfoRecord is the SA's copy of a SwitchInfo.
//
//mad:layout switchinforecord 24
//mad:attribute 0x0014 SA
type SwitchInfoRecord struct {
	BaseLayer
	LID        LID        `bits:"0+16" mask:"0" ws:"/sa.lid"`
	SwitchInfo SwitchInfo `bits:"32+160" mask:"2-18"`
}

// LinearForwardingTableRecord is the SA's copy of a block of a LinearForwardingTable.
//
//mad:layout lftrecord 72
//mad:attribute 0x0015 SA
type LinearForwardingTableRecord struct {
	BaseLayer
	LID      LID                   `bits:"0+16" mask:"0" ws:"/sa.lid"`
	BlockNum uint16                `bits:"16+16" mask:"1" ws:"/sa.blocknum_sixteenbit"`
	Table    LinearForwardingTable `bits:"64+512" block:"BlockNum"`
}

// RandomForwardingTableRecord is the SA's copy of a block of a RandomForwardingTable.
//
//mad:layout rftrecord 72
//mad:attribute 0x0016 SA
type RandomForwardingTableRecord struct {
	BaseLayer
	LID      LID                   `bits:"0+16" mask:"0" ws:"/sa.lid"`
	BlockNum uint16                `bits:"16+16" mask:"1" ws:"/sa.blocknum_sixteenbit"`
	Table    RandomForwardingTable `bits:"64+512" block:"BlockNum"`
}

// MulticastForwardingTableRecord is the SA's copy of a block of a MulticastForwardingTable.
//
//mad:layout mftrecord 72
//mad:attribute 0x0017 SA
type MulticastForwardingTableRecord struct {
	BaseLayer
	LID      LID                      `bits:"0+16" mask:"0" ws:"/sa.lid"`
	Position uint8                    `bits:"16+4" mask:"1" ws:"/sa.position"` // Which 16 ports the masks are about.
	BlockNum uint16                   `bits:"23+9" mask:"3" ws:"/sa.blocknum_ninebit"`
	Table    MulticastForwardingTable `bits:"64+512" block:"BlockNum"`
}

// SMInfoRecord is the SA's copy of an SMInfo.
//
//mad:layout sminforecord 25
//mad:attribute 0x0018 SA
type SMInfoRecord struct {
	BaseLayer
	LID    LID    `bits:"0+16" mask:"0" ws:"/sa.lid"`
	SMInfo SMInfo `bits:"32+168" mask:"2-6"`
}

// LinkSpeedWidthPairsTableRecord is the SA's copy of a LinkSpeedWidthPairsTable.
// No public source has its layout, so it is taken to be like the other tables'.
//
//mad:layout linkspeedwidthpairstablerecord 72
//mad:attribute 0x0019 SA
type LinkSpeedWidthPairsTableRecord struct {
	BaseLayer
	LID      LID                      `bits:"0+16" mask:"0"`
	BlockNum uint8                    `bits:"16+8" mask:"1"`
	Table    LinkSpeedWidthPairsTable `bits:"64+512"`
}

// LinkRecord is one direction of a cable.
//
//mad:layout linkrecord 8
//mad:attribute 0x0020 SA
//mad:wireshark linkrecord
type LinkRecord struct {
	BaseLayer
	FromLID  LID   `bits:"0+16" mask:"0"`
	FromPort uint8 `bits:"16+8" mask:"1"`
	ToPort   uint8 `bits:"24+8" mask:"2"`
	ToLID    LID   `bits:"32+16" mask:"3"`
}

// GUIDInfoRecord is the SA's copy of a block of GUIDInfo. A Set assigns alias GUIDs.
//
//mad:layout guidinforecord 72
//mad:attribute 0x0030 SA
type GUIDInfoRecord struct {
	BaseLayer
	LID      LID      `bits:"0+16" mask:"0" ws:"/sa.lid"`
	BlockNum uint8    `bits:"16+8" mask:"1" ws:"/sa.blocknum_eightbit"`
	GUIDInfo GUIDInfo `bits:"64+512" mask:"4-11" block:"BlockNum"`
}

// ServiceRecord advertises a service on the subnet.
//
//mad:layout servicerecord 176
//mad:attribute 0x0031 SA
//mad:wireshark linkrecord
type ServiceRecord struct {
	BaseLayer
	ServiceID     ServiceID `bits:"0+64" mask:"0"`
	ServiceGID    GID       `bits:"64+128" mask:"1"`
	ServicePKey   uint16    `bits:"192+16" mask:"2" is:"hex" ws:"servicep_key"`
	ServiceLease  uint32    `bits:"224+32" mask:"4"` // In seconds; all ones means for ever.
	ServiceKey    [16]byte  `bits:"256+128" mask:"5" is:"secret"`
	ServiceName   [64]byte  `bits:"384+512" mask:"6" is:"text"`
	ServiceData8  [16]uint8 `bits:"896+8" mask:"7-22" is:"hex" index:"Index" ws:"-"`
	ServiceData16 [8]uint16 `bits:"1024+16" mask:"23-30" is:"hex" index:"Index" ws:"-"`
	ServiceData32 [4]uint32 `bits:"1152+32" mask:"31-34" is:"hex" index:"Index" ws:"-"`
	ServiceData64 [2]uint64 `bits:"1280+64" mask:"35-36" is:"hex" index:"Index" ws:"-"`
}

// PKeyTableRecord is the SA's copy of a block of a PKeyTable.
//
//mad:layout pkeytablerecord 72
//mad:attribute 0x0033 SA name=P_KeyTableRecord
type PKeyTableRecord struct {
	BaseLayer
	LID      LID       `bits:"0+16" mask:"0" ws:"/sa.lid"`
	BlockNum uint16    `bits:"16+16" mask:"1" ws:"/sa.blocknum_sixteenbit"`
	PortNum  uint8     `bits:"32+8" mask:"2" ws:"/sa.portnum"`
	Table    PKeyTable `bits:"64+512" block:"BlockNum"`
}

// VLArbitrationTableRecord is the SA's copy of a block of a VLArbitrationTable.
//
//mad:layout vlarbitrationtablerecord 72
//mad:attribute 0x0036 SA
type VLArbitrationTableRecord struct {
	BaseLayer
	LID           LID                `bits:"0+16" mask:"0" ws:"/sa.lid"`
	OutputPortNum uint8              `bits:"16+8" mask:"1" ws:"/sa.outputportnum"`
	BlockNum      uint8              `bits:"24+8" mask:"2" ws:"/sa.blocknum_eightbit"` // 1 and 2 are low priority, 3 and 4 high.
	Table         VLArbitrationTable `bits:"64+512"`
}

// ServiceAssociationRecord binds a service's name to its key.
//
//mad:layout serviceassociationrecord 80
//mad:attribute 0x003b SA
//mad:wireshark serviceassociationrecord
type ServiceAssociationRecord struct {
	BaseLayer
	ServiceKey  [16]byte `bits:"0+128" mask:"0" is:"secret"`
	ServiceName [64]byte `bits:"128+512" mask:"1" is:"text"`
}

// PortInfoExtendedRecord is the SA's copy of a PortInfoExtended.
//
//mad:layout portinfoextendedrecord 68
//mad:attribute 0x003e SA
type PortInfoExtendedRecord struct {
	BaseLayer
	EndportLID       LID              `bits:"0+16" mask:"0"`
	PortNum          uint8            `bits:"16+8" mask:"1"`
	Options          uint8            `bits:"24+8" mask:"2" is:"hex"`
	PortInfoExtended PortInfoExtended `bits:"32+512" mask:"3-12"`
}

// InformInfoRecord is one subscription to notices.
//
//mad:layout informinforecord 60
//mad:attribute 0x00f3 SA
//mad:wireshark informinforecord
type InformInfoRecord struct {
	BaseLayer
	SubscriberGID GID        `bits:"0+128" mask:"0"`
	Enum          uint16     `bits:"128+16" mask:"1"`
	InformInfo    InformInfo `bits:"192+288" mask:"3-15" ws:"-"`
}
