package layers

// AllPorts is the PortSelect that sums the counters of all ports.
const AllPorts = 0xff

// PortCounters holds a port's basic error and traffic counters. A Set clears
// those that its CounterSelect fields name.
//
//mad:layout portcounters 44
//mad:attribute 0x0012 PM
//mad:wireshark portcounters
type PortCounters struct {
	BaseLayer
	PortSelect                   uint8  `bits:"8+8"` // 255 means all ports.
	CounterSelect                uint16 `bits:"16+16" is:"hex"`
	SymbolErrorCounter           uint16 `bits:"32+16" is:"counter"`
	LinkErrorRecoveryCounter     uint8  `bits:"48+8" is:"counter"`
	LinkDownedCounter            uint8  `bits:"56+8" is:"counter"`
	PortRcvErrors                uint16 `bits:"64+16" is:"counter"`
	PortRcvRemotePhysicalErrors  uint16 `bits:"80+16" is:"counter"`
	PortRcvSwitchRelayErrors     uint16 `bits:"96+16" is:"counter"`
	PortXmitDiscards             uint16 `bits:"112+16" is:"counter"`
	PortXmitConstraintErrors     uint8  `bits:"128+8" is:"counter"`
	PortRcvConstraintErrors      uint8  `bits:"136+8" is:"counter"`
	CounterSelect2               uint8  `bits:"144+8" is:"hex" ws:"-"`
	LocalLinkIntegrityErrors     uint8  `bits:"152+4" is:"counter"`
	ExcessiveBufferOverrunErrors uint8  `bits:"156+4" is:"counter"`
	QP1Dropped                   uint16 `bits:"160+16" is:"counter" ws:"-"`
	VL15Dropped                  uint16 `bits:"176+16" is:"counter"`
	PortXmitData                 uint32 `bits:"192+32" is:"counter"` // In units of 4 bytes.
	PortRcvData                  uint32 `bits:"224+32" is:"counter"` // In units of 4 bytes.
	PortXmitPkts                 uint32 `bits:"256+32" is:"counter"`
	PortRcvPkts                  uint32 `bits:"288+32" is:"counter"`
	PortXmitWait                 uint32 `bits:"320+32" is:"counter" ws:"-"` // Ticks in which the port had data but could not send it.
}

// PortCountersExtended holds a port's counters at 64 bits. Older ports leave
// those from SymbolErrorCounter on at zero.
//
//mad:layout portcountersext 184
//mad:attribute 0x001d PM
//mad:wireshark portcounters_ext
type PortCountersExtended struct {
	BaseLayer
	PortSelect                   uint8  `bits:"8+8"` // 255 means all ports.
	CounterSelect                uint16 `bits:"16+16" is:"hex"`
	CounterSelect2               uint32 `bits:"32+32" is:"hex" ws:"-"`
	PortXmitData                 uint64 `bits:"64+64" is:"counter"`  // In units of 4 bytes.
	PortRcvData                  uint64 `bits:"128+64" is:"counter"` // In units of 4 bytes.
	PortXmitPkts                 uint64 `bits:"192+64" is:"counter"`
	PortRcvPkts                  uint64 `bits:"256+64" is:"counter"`
	PortUnicastXmitPkts          uint64 `bits:"320+64" is:"counter"`
	PortUnicastRcvPkts           uint64 `bits:"384+64" is:"counter"`
	PortMulticastXmitPkts        uint64 `bits:"448+64" is:"counter"`
	PortMulticastRcvPkts         uint64 `bits:"512+64" is:"counter"`
	SymbolErrorCounter           uint64 `bits:"576+64" is:"counter" ws:"-"`
	LinkErrorRecoveryCounter     uint64 `bits:"640+64" is:"counter" ws:"-"`
	LinkDownedCounter            uint64 `bits:"704+64" is:"counter" ws:"-"`
	PortRcvErrors                uint64 `bits:"768+64" is:"counter" ws:"-"`
	PortRcvRemotePhysicalErrors  uint64 `bits:"832+64" is:"counter" ws:"-"`
	PortRcvSwitchRelayErrors     uint64 `bits:"896+64" is:"counter" ws:"-"`
	PortXmitDiscards             uint64 `bits:"960+64" is:"counter" ws:"-"`
	PortXmitConstraintErrors     uint64 `bits:"1024+64" is:"counter" ws:"-"`
	PortRcvConstraintErrors      uint64 `bits:"1088+64" is:"counter" ws:"-"`
	LocalLinkIntegrityErrors     uint64 `bits:"1152+64" is:"counter" ws:"-"`
	ExcessiveBufferOverrunErrors uint64 `bits:"1216+64" is:"counter" ws:"-"`
	VL15Dropped                  uint64 `bits:"1280+64" is:"counter" ws:"-"`
	PortXmitWait                 uint64 `bits:"1344+64" is:"counter" ws:"-"`
	QP1Dropped                   uint64 `bits:"1408+64" is:"counter" ws:"-"`
}

// PortExtendedSpeedsCounters counts errors on each lane of a link at FDR or
// faster, unless RS-FEC is active.
//
//mad:layout portextspeeds 140
//mad:attribute 0x001f PM
type PortExtendedSpeedsCounters struct {
	BaseLayer
	PortSelect                   uint8      `bits:"8+8"`
	CounterSelect                uint64     `bits:"64+64" is:"hex"`
	SyncHeaderErrorCounter       uint16     `bits:"128+16" is:"counter"`
	UnknownBlockCounter          uint16     `bits:"144+16" is:"counter"`
	ErrorDetectionCounter        [12]uint16 `bits:"160+16" is:"counter" index:"Lane"`
	FECCorrectableBlockCounter   [12]uint32 `bits:"352+32" is:"counter" index:"Lane"`
	FECUncorrectableBlockCounter [12]uint32 `bits:"736+32" is:"counter" index:"Lane"`
}

// PortExtendedSpeedsCountersRSFEC is the layout of PortExtendedSpeedsCounters
// when the agent has PMCapRSFECCounters and the port's FECModeActive is RS-FEC
// or RS-FEC2.
//
//mad:layout portextspeeds 152
//mad:attribute 0x001f PM name=PortExtendedSpeedsCounters
type PortExtendedSpeedsCountersRSFEC struct {
	BaseLayer
	PortSelect                       uint8      `bits:"8+8"`
	CounterSelect                    uint64     `bits:"64+64" is:"hex"`
	SyncHeaderErrorCounter           uint16     `bits:"128+16" is:"counter"`
	UnknownBlockCounter              uint16     `bits:"144+16" is:"counter"`
	FECCorrectableSymbolCounter      [12]uint32 `bits:"352+32" is:"counter" index:"Lane"`
	PortFECCorrectableBlockCounter   uint32     `bits:"1120+32" is:"counter"`
	PortFECUncorrectableBlockCounter uint32     `bits:"1152+32" is:"counter"`
	PortFECCorrectedSymbolCounter    uint32     `bits:"1184+32" is:"counter"`
}

// PMCapRSFECCounters is the bit of a PM agent's ClassPortInfo.CapabilityMask
// that says it has PortExtendedSpeedsCountersRSFEC.
const PMCapRSFECCounters = 1 << 14

// SampleStatus says how far a sampling run has got.
//
//mad:enum
type SampleStatus uint8

// The stages of sampling.
const (
	SampleDone    SampleStatus = 0 // Done
	SampleWaiting SampleStatus = 1 // Waiting
	SampleRunning SampleStatus = 2 // Running
)

// PortSamplesControl starts a timed sample of up to 15 counters.
//
//mad:layout portsamplescontrol 80
//mad:attribute 0x0010 PM
type PortSamplesControl struct {
	BaseLayer
	OpCode                uint8        `bits:"0+8" is:"hex" name:"opcode"`
	PortSelect            uint8        `bits:"8+8"`
	Tick                  uint8        `bits:"16+8"`
	CounterWidth          uint8        `bits:"29+3"`
	CounterMask0          uint8        `bits:"34+3" is:"hex"`
	CounterMasks1to9      uint32       `bits:"37+27" is:"hex" name:"counter_masks1to9"`
	CounterMasks10to14    uint16       `bits:"65+15" is:"hex" name:"counter_masks10to14"`
	SampleMechanisms      uint8        `bits:"80+8"`
	SampleStatus          SampleStatus `bits:"94+2"`
	OptionMask            uint64       `bits:"96+64" is:"hex"`
	VendorMask            uint64       `bits:"160+64" is:"hex"`
	SampleStart           uint32       `bits:"224+32"` // In ticks.
	SampleInterval        uint32       `bits:"256+32"` // In ticks.
	Tag                   uint16       `bits:"288+16" is:"hex"`
	CounterSelect         [15]uint16   `bits:"304+16" is:"hex" index:"Counter"`
	SamplesOnlyOptionMask uint64       `bits:"576+64" is:"hex"`
}

// PortSamplesResult holds the counters that PortSamplesControl chose.
//
//mad:layout portsamplesresult 64
//mad:attribute 0x0011 PM
type PortSamplesResult struct {
	BaseLayer
	Tag          uint16       `bits:"0+16" is:"hex"`
	SampleStatus SampleStatus `bits:"30+2"`
	Counter      [15]uint32   `bits:"32+32" is:"counter" index:"Counter"`
}

// PortSamplesResultExtended is PortSamplesResult at 64 bits.
//
//mad:layout portsamplesresultext 128
//mad:attribute 0x001e PM
type PortSamplesResultExtended struct {
	BaseLayer
	Tag           uint16       `bits:"0+16" is:"hex"`
	SampleStatus  SampleStatus `bits:"30+2"`
	ExtendedWidth uint8        `bits:"32+2"`
	Counter       [15]uint64   `bits:"64+64" is:"counter" index:"Counter"`
}
