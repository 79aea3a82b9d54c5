package layers

// GUIDInfo is a block of a port's GUIDs. The modifier gives the block.
//
//mad:layout guidinfo 64
//mad:attribute 0x0014 SMP
type GUIDInfo struct {
	BaseLayer
	GUID [8]GUID `bits:"0+64" mask:"0-7" index:"Index" first:"m*8" ws:"/switchinfo.guid"`
}

// PKeyTable is a block of a port's partition keys. The modifier has the block
// in its low half and a switch's port in its high half.
//
//mad:layout pkeytable 64
//mad:attribute 0x0016 SMP name=P_KeyTable
type PKeyTable struct {
	BaseLayer
	PKey [32]uint16 `bits:"0+16" is:"hex" index:"Index" first:"m&0xffff*32"` // The top bit is set for full membership.
}

// SLtoVLMappingTable gives the virtual lane of each service level. On a switch,
// the modifier's low bytes are the input port and the output port.
//
//mad:layout sltovlmappingtable 8
//mad:attribute 0x0017 SMP
type SLtoVLMappingTable struct {
	BaseLayer
	VL [16]uint8 `bits:"0+4" index:"SL"`
}

// VLArbitrationTable is a block of a port's arbitration weights. The modifier
// has the port in its low half and the block in its high half: 1 and 2 are low
// priority, 3 and 4 high.
//
//mad:layout vlarbitrationtable 64
//mad:attribute 0x0018 SMP
type VLArbitrationTable struct {
	BaseLayer
	Entry [32]VLWeight `bits:"0+16" index:"Entry"`
}

// VLWeight is one entry of a VLArbitrationTable.
//
//mad:layout vlarbitrationtable 2
//mad:wireshark vlarbitrationtable
type VLWeight struct {
	VL     uint8 `bits:"4+4"`
	Weight uint8 `bits:"8+8"` // In units of 64 bytes.
}

// NoPort is the entry of a LinearForwardingTable for a LID with no route.
const NoPort = 255

// LinearForwardingTable gives a switch's output port for 64 LIDs, starting at
// 64 times the modifier.
//
//mad:layout lft 64
//mad:attribute 0x0019 SMP
//mad:wireshark linearforwardingtable
type LinearForwardingTable struct {
	BaseLayer
	Port [64]uint8 `bits:"0+8" index:"LID" first:"m&0xffff*64"` // 255 means no route.
}

// RandomForwardingTable is a block of a switch's routes, in any order.
//
//mad:layout rft 64
//mad:attribute 0x001a SMP
type RandomForwardingTable struct {
	BaseLayer
	Entry [16]LIDPort `bits:"0+32" index:"Entry" first:"m&0xffff*16"`
}

// LIDPort is one entry of a RandomForwardingTable.
//
//mad:layout rft 4
//mad:wireshark randomforwardingtable
type LIDPort struct {
	LID   LID   `bits:"0+16"`
	Valid bool  `bits:"16+1"`
	LMC   uint8 `bits:"17+3"`
	Port  uint8 `bits:"24+8"`
}

// MulticastForwardingTable gives a switch's output ports for 32 multicast LIDs.
// The modifier has the block in its low 9 bits and the position in its top 4.
//
//mad:layout mft 64
//mad:attribute 0x001b SMP
//mad:wireshark multicastforwardingtable
type MulticastForwardingTable struct {
	BaseLayer
	PortMask [32]uint16 `bits:"0+16" is:"hex" index:"MLID" first:"0xc000+m&0x1ff*32" wsfault:"shows only the first 16"` // Bit n is port 16 × position + n.
}

// LinkSpeedWidthPairsTable says which widths some ports support at each speed.
//
//mad:layout linkspeedwidthpairstable 64
//mad:attribute 0x001c SMP
//mad:wireshark linkspeedwidthpairstable
type LinkSpeedWidthPairsTable struct {
	BaseLayer
	NumTables uint8     `bits:"0+8"`
	PortMask  [32]byte  `bits:"8+256"`
	SDRWidths LinkWidth `bits:"264+8" ws:"speedtwofive" wsfault:"reads one bit of the byte"`
	DDRWidths LinkWidth `bits:"272+8" ws:"speedfive" wsfault:"reads one bit of the byte"`
	QDRWidths LinkWidth `bits:"280+8" ws:"speedten" wsfault:"reads one bit of the byte"`
}
