package analyze

import "encoding/binary"

const (
	attrNodeInfo                   = 0x11
	attrSwitchInfo                 = 0x12
	attrPortInfo                   = 0x15
	attrPKeyTable                  = 0x16
	attrSLtoVLMappingTable         = 0x17
	attrVLArbitrationTable         = 0x18
	attrLinearForwardingTable      = 0x19
	attrPortInfoExtended           = 0x33
	attrMellanoxExtendedPortInfo   = 0xff90
	attrPortCounters               = 0x12
	attrPortSamplesResultExtended  = 0x1e
	attrREQ                        = 0x10
	attrNodeDescription            = 0x10
	attrSMInfo                     = 0x20
	attrClassPortInfo              = 1
	attrPortExtendedSpeedsCounters = 0x1f
	attrNodeRecord                 = 0x11
	attrPortInfoRecord             = 0x12
	attrLinkRecord                 = 0x20
	attrSMInfoRecord               = 0x18
	attrPathRecord                 = 0x35
	attrMRA                        = 0x11
	attrREJ                        = 0x12
	attrREP                        = 0x13
	attrRTU                        = 0x14
	attrDREQ                       = 0x15
	attrDREP                       = 0x16
	attrSIDRREQ                    = 0x17
	attrSIDRREP                    = 0x18
	attrLAP                        = 0x19
	attrAPR                        = 0x1a
)

var be = binary.BigEndian

type nodeInfo struct {
	NodeType                            NodeType
	NumPorts, LocalPortNum              uint8
	SystemImageGUID, NodeGUID, PortGUID uint64
	DeviceID                            uint16
	VendorID                            uint32
}

func readNodeInfo(b []byte) nodeInfo {
	return nodeInfo{NodeType(b[2]), b[3], b[36], be.Uint64(b[4:]), be.Uint64(b[12:]), be.Uint64(b[20:]), be.Uint16(b[30:]), be.Uint32(b[36:]) & 0xffffff}
}

type portInfo struct {
	LID, MasterSMLID         uint16
	CapabilityMask           uint32
	LocalPortNum, LMC, Lanes uint8
	State                    PortState
	PhysicalState            PhysicalState
	Speed                    Speed
}

func readPortInfo(b []byte) portInfo {
	p := portInfo{LID: be.Uint16(b[16:]), MasterSMLID: be.Uint16(b[18:]), CapabilityMask: be.Uint32(b[20:]), LocalPortNum: b[28], LMC: b[34] & 7, State: PortState(b[32] & 15), PhysicalState: PhysicalState(b[33] >> 4)}
	p.Lanes = [32]uint8{1: 1, 2: 4, 4: 8, 8: 12, 16: 2}[b[31]&31]
	p.Speed = [16]Speed{1: SDR, 2: DDR, 4: QDR}[b[35]>>4]
	if s := [16]Speed{1: FDR, 2: EDR, 4: HDR, 8: NDR}[b[62]>>4]; s != 0 {
		p.Speed = s
	}
	if b[56]>>5&3 != 0 {
		p.Speed = XDR
	}
	return p
}
func readCounters(b []byte) [len(CounterNames)]uint64 {
	w := func(at int) uint64 { return uint64(be.Uint16(b[at:])) }
	return [...]uint64{w(4), uint64(b[6]), uint64(b[7]), w(8), w(10), w(12), w(14), uint64(b[16]), uint64(b[17]), uint64(b[19] >> 4), uint64(b[19] & 15), w(22), uint64(be.Uint32(b[40:]))}
}
func readSMInfo(b []byte) SM {
	return SM{GUID: be.Uint64(b), Priority: int(b[20] >> 4), State: SMState(b[20] & 15)}
}
func readEnhancedPort0(b []byte) bool    { return b[16]&8 != 0 }
func readFDR10(b []byte) bool            { return b[15]&1 != 0 }
func readRSFEC(b []byte) bool            { m := be.Uint16(b[4:]); return b[3]&1 != 0 && (m == 2 || m == 3) }
func readHasRSFECCounters(b []byte) bool { return be.Uint16(b[2:])&(1<<14) != 0 }
