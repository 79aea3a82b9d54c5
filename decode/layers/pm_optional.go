package layers

// PortRcvErrorDetails divides a port's receive errors by cause.
//
//mad:layout portrcverrordetails 16
//mad:attribute 0x0015 PM
type PortRcvErrorDetails struct {
	BaseLayer
	PortSelect                uint8  `bits:"8+8"`
	CounterSelect             uint16 `bits:"16+16" is:"hex"`
	PortLocalPhysicalErrors   uint16 `bits:"32+16" is:"counter"`
	PortMalformedPacketErrors uint16 `bits:"48+16" is:"counter"`
	PortBufferOverrunErrors   uint16 `bits:"64+16" is:"counter"`
	PortDLIDMappingErrors     uint16 `bits:"80+16" is:"counter"`
	PortVLMappingErrors       uint16 `bits:"96+16" is:"counter"`
	PortLoopingErrors         uint16 `bits:"112+16" is:"counter"`
}

// PortXmitDiscardDetails divides PortXmitDiscards by cause.
//
//mad:layout portxmitdiscarddetails 12
//mad:attribute 0x0016 PM
type PortXmitDiscardDetails struct {
	BaseLayer
	PortSelect                     uint8  `bits:"8+8"`
	CounterSelect                  uint16 `bits:"16+16" is:"hex"`
	PortInactiveDiscards           uint16 `bits:"32+16" is:"counter"`
	PortNeighborMTUDiscards        uint16 `bits:"48+16" is:"counter"`
	PortSwLifetimeLimitDiscards    uint16 `bits:"64+16" is:"counter"`
	PortSwHOQLifetimeLimitDiscards uint16 `bits:"80+16" is:"counter"`
}

// PortOpRcvCounters counts what a port received with one opcode.
//
//mad:layout portoprcvcounters 12
//mad:attribute 0x0017 PM
type PortOpRcvCounters struct {
	BaseLayer
	OpCode        uint8  `bits:"0+8" is:"hex" name:"opcode"`
	PortSelect    uint8  `bits:"8+8"`
	CounterSelect uint16 `bits:"16+16" is:"hex"`
	PortOpRcvPkts uint32 `bits:"32+32" is:"counter"`
	PortOpRcvData uint32 `bits:"64+32" is:"counter"`
}

// PortFlowCtlCounters counts flow-control packets.
//
//mad:layout portflowctlcounters 12
//mad:attribute 0x0018 PM
type PortFlowCtlCounters struct {
	BaseLayer
	PortSelect       uint8  `bits:"8+8"`
	CounterSelect    uint16 `bits:"16+16" is:"hex"`
	PortXmitFlowPkts uint32 `bits:"32+32" is:"counter"`
	PortRcvFlowPkts  uint32 `bits:"64+32" is:"counter"`
}

// PortVLOpPackets counts the packets of one opcode on each virtual lane.
//
//mad:layout portvloppackets 36
//mad:attribute 0x0019 PM
type PortVLOpPackets struct {
	BaseLayer
	OpCode          uint8      `bits:"0+8" is:"hex" name:"opcode"`
	PortSelect      uint8      `bits:"8+8"`
	CounterSelect   uint16     `bits:"16+16" is:"hex"`
	PortVLOpPackets [16]uint16 `bits:"32+16" is:"counter" index:"VL"`
}

// PortVLOpData counts the data of one opcode on each virtual lane.
//
//mad:layout portvlopdata 68
//mad:attribute 0x001a PM
type PortVLOpData struct {
	BaseLayer
	OpCode        uint8      `bits:"0+8" is:"hex" name:"opcode"`
	PortSelect    uint8      `bits:"8+8"`
	CounterSelect uint16     `bits:"16+16" is:"hex"`
	PortVLOpData  [16]uint32 `bits:"32+32" is:"counter" index:"VL"`
}

// PortVLXmitFlowCtlUpdateErrors counts missed flow-control updates on each virtual lane.
//
//mad:layout portvlxmitflowctlupdateerrors 8
//mad:attribute 0x001b PM
type PortVLXmitFlowCtlUpdateErrors struct {
	BaseLayer
	PortSelect                    uint8     `bits:"8+8"`
	CounterSelect                 uint16    `bits:"16+16" is:"hex"`
	PortVLXmitFlowCtlUpdateErrors [16]uint8 `bits:"32+2" is:"counter" index:"VL"`
}

// PortVLXmitWaitCounters divides PortXmitWait by virtual lane.
//
//mad:layout portvlxmitwaitcounters 36
//mad:attribute 0x001c PM
type PortVLXmitWaitCounters struct {
	BaseLayer
	PortSelect     uint8      `bits:"8+8"`
	CounterSelect  uint16     `bits:"16+16" is:"hex"`
	PortVLXmitWait [16]uint16 `bits:"32+16" is:"counter" index:"VL"`
}

// SwPortVLCongestion counts what a switch dropped for congestion on each virtual lane.
//
//mad:layout swportvlcongestion 36
//mad:attribute 0x0030 PM
type SwPortVLCongestion struct {
	BaseLayer
	PortSelect         uint8      `bits:"8+8"`
	CounterSelect      uint16     `bits:"16+16" is:"hex"`
	SwPortVLCongestion [16]uint16 `bits:"32+16" is:"counter" index:"VL"`
}

// PortRcvConCtrl counts received congestion notifications.
//
//mad:layout portrcvconctrl 12
//mad:attribute 0x0031 PM
type PortRcvConCtrl struct {
	BaseLayer
	PortSelect     uint8  `bits:"8+8"`
	CounterSelect  uint16 `bits:"16+16" is:"hex"`
	PortPktRcvFECN uint32 `bits:"32+32" is:"counter"`
	PortPktRcvBECN uint32 `bits:"64+32" is:"counter"`
}

// PortSLRcvFECN counts forward congestion notifications by service level.
//
//mad:layout portslrcvfecn 68
//mad:attribute 0x0032 PM
type PortSLRcvFECN struct {
	BaseLayer
	PortSelect    uint8      `bits:"8+8"`
	CounterSelect uint16     `bits:"16+16" is:"hex"`
	PortSLRcvFECN [16]uint32 `bits:"32+32" is:"counter" index:"SL"`
}

// PortSLRcvBECN counts backward congestion notifications by service level.
//
//mad:layout portslrcvbecn 68
//mad:attribute 0x0033 PM
type PortSLRcvBECN struct {
	BaseLayer
	PortSelect    uint8      `bits:"8+8"`
	CounterSelect uint16     `bits:"16+16" is:"hex"`
	PortSLRcvBECN [16]uint32 `bits:"32+32" is:"counter" index:"SL"`
}

// PortXmitConCtrl counts the time that a port was congested.
//
//mad:layout portxmitconctrl 8
//mad:attribute 0x0034 PM
type PortXmitConCtrl struct {
	BaseLayer
	PortSelect       uint8  `bits:"8+8"`
	CounterSelect    uint16 `bits:"16+16" is:"hex"`
	PortXmitTimeCong uint32 `bits:"32+32" is:"counter"`
}

// PortVLXmitTimeCong counts the time that each data virtual lane was congested.
//
//mad:layout portvlxmittimecong 64
//mad:attribute 0x0035 PM
type PortVLXmitTimeCong struct {
	BaseLayer
	PortSelect         uint8      `bits:"8+8"`
	CounterSelect      uint16     `bits:"16+16" is:"hex"`
	PortVLXmitTimeCong [15]uint32 `bits:"32+32" is:"counter" index:"VL"`
}

// PortXmitDataSL divides PortXmitData by service level.
//
//mad:layout portxmitdatasl 68
//mad:attribute 0x0036 PM
type PortXmitDataSL struct {
	BaseLayer
	PortSelect     uint8      `bits:"8+8"`
	CounterSelect  uint16     `bits:"16+16" is:"hex"`
	PortXmitDataSL [16]uint32 `bits:"32+32" is:"counter" index:"SL"`
}

// PortRcvDataSL divides PortRcvData by service level.
//
//mad:layout portrcvdatasl 68
//mad:attribute 0x0037 PM
type PortRcvDataSL struct {
	BaseLayer
	PortSelect    uint8      `bits:"8+8"`
	CounterSelect uint16     `bits:"16+16" is:"hex"`
	PortRcvDataSL [16]uint32 `bits:"32+32" is:"counter" index:"SL"`
}
