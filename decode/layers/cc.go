package layers

// CongestionInfo says what congestion control a node supports.
//
//mad:layout congestioninfo 4
//mad:attribute 0x0011 CC
type CongestionInfo struct {
	BaseLayer
	CongestionInfo  uint16 `bits:"0+16" is:"hex"`
	ControlTableCap uint8  `bits:"16+8"` // In blocks of 64 entries.
}

// CongestionKeyInfo sets the key that guards congestion control.
//
//mad:layout congestionkeyinfo 16
//mad:attribute 0x0012 CC
type CongestionKeyInfo struct {
	BaseLayer
	CCKey            uint64 `bits:"0+64" is:"secret"`
	CCKeyProtectBit  bool   `bits:"64+1"`
	CCKeyLeasePeriod uint16 `bits:"80+16"` // In seconds.
	CCKeyViolations  uint16 `bits:"96+16" is:"counter"`
}

// LogType says which layout a CongestionLog has.
//
//mad:enum
type LogType uint8

// The kinds of congestion log.
const (
	LogTypeSwitch LogType = 1 // Switch
	LogTypeCA     LogType = 2 // CA
)

// SwitchCongestionLog is the CongestionLog of a switch.
//
//mad:layout congestionlog 220
//mad:attribute 0x0013 CC name=CongestionLog
type SwitchCongestionLog struct {
	BaseLayer
	LogType          LogType                   `bits:"0+8"`
	CongestionFlags  uint8                     `bits:"8+8" is:"hex"`
	LogEventsCounter uint16                    `bits:"16+16"`
	CurrentTimestamp uint32                    `bits:"32+32"`
	PortMap          [32]byte                  `bits:"64+256"`
	Event            [15]SwitchCongestionEvent `bits:"320+96" index:"Event"`
}

// SwitchCongestionEvent is one entry of a SwitchCongestionLog.
//
//mad:layout congestionlog 12
type SwitchCongestionEvent struct {
	SLID      LID    `bits:"0+16"`
	DLID      LID    `bits:"16+16"`
	SL        uint8  `bits:"32+4"`
	Timestamp uint32 `bits:"64+32"`
}

// CACongestionLog is the CongestionLog of a channel adapter.
//
//mad:layout congestionlog 220
//mad:attribute 0x0013 CC name=CongestionLog
type CACongestionLog struct {
	BaseLayer
	LogType                     LogType               `bits:"0+8"`
	CongestionFlags             uint8                 `bits:"8+8" is:"hex"`
	ThresholdEventCounter       uint16                `bits:"16+16"`
	ThresholdCongestionEventMap uint16                `bits:"32+16" is:"hex"`
	CurrentTimestamp            uint32                `bits:"64+32"`
	Event                       [13]CACongestionEvent `bits:"96+128" index:"Event"`
}

// CACongestionEvent is one entry of a CACongestionLog.
//
//mad:layout congestionlog 16
type CACongestionEvent struct {
	LocalQP     uint32 `bits:"0+24"`
	SL          uint8  `bits:"24+4"`
	ServiceType uint8  `bits:"28+4"`
	RemoteQP    uint32 `bits:"32+24"`
	LocalLID    LID    `bits:"64+16"`
	RemoteLID   LID    `bits:"80+16"`
	Timestamp   uint32 `bits:"96+32"`
}

// SwitchCongestionSetting says when a switch marks packets as congested.
//
//mad:layout switchcongestionsetting 76
//mad:attribute 0x0014 CC
type SwitchCongestionSetting struct {
	BaseLayer
	ControlMap    uint32   `bits:"0+32" is:"hex"` // Which of the other fields apply.
	VictimMask    [32]byte `bits:"32+256"`
	CreditMask    [32]byte `bits:"288+256"`
	Threshold     uint8    `bits:"544+4"`
	PacketSize    uint8    `bits:"552+8"`
	CSThreshold   uint8    `bits:"560+4"`
	CSReturnDelay uint16   `bits:"576+16" is:"hex"`
	MarkingRate   uint16   `bits:"592+16"`
}

// SwitchPortCongestionSetting holds the settings of 32 ports, starting at 32
// times the modifier.
//
//mad:layout switchportcongestionsetting 128
//mad:attribute 0x0015 CC
type SwitchPortCongestionSetting struct {
	BaseLayer
	Entry [32]SwitchPortCongestionEntry `bits:"0+32" index:"Port" first:"m&0xff*32"`
}

// SwitchPortCongestionEntry is one port of a SwitchPortCongestionSetting.
//
//mad:layout switchportcongestionsetting 4
type SwitchPortCongestionEntry struct {
	Valid       bool   `bits:"0+1"`
	ControlType uint8  `bits:"1+1"` // 0 for marking, 1 for credit starvation.
	Threshold   uint8  `bits:"4+4"`
	PacketSize  uint8  `bits:"8+8"`
	CongParm    uint16 `bits:"16+16"` // The marking rate, or the credit return delay.
}

// CACongestionSetting says how a channel adapter slows down, for each service level.
//
//mad:layout cacongestionsetting 132
//mad:attribute 0x0016 CC
type CACongestionSetting struct {
	BaseLayer
	PortControl uint16                `bits:"0+16" is:"hex"`
	ControlMap  uint16                `bits:"16+16" is:"hex"` // The service levels that apply.
	Entry       [16]CACongestionEntry `bits:"32+64" index:"SL"`
}

// CACongestionEntry is one service level of a CACongestionSetting.
//
//mad:layout cacongestionsetting 8
type CACongestionEntry struct {
	CCTITimer        uint16 `bits:"0+16" name:"ccti_timer"`
	CCTIIncrease     uint8  `bits:"16+8" name:"ccti_increase"`
	TriggerThreshold uint8  `bits:"24+8"`
	CCTIMin          uint8  `bits:"32+8" name:"ccti_min"`
}

// CongestionControlTable holds 64 injection delays, starting at 64 times the modifier.
//
//mad:layout congestioncontroltable 132
//mad:attribute 0x0017 CC
type CongestionControlTable struct {
	BaseLayer
	CCTILimit uint16                     `bits:"0+16" name:"ccti_limit"`
	Entry     [64]CongestionControlEntry `bits:"32+16" index:"Index" first:"m&0xffff*64"`
}

// CongestionControlEntry is one delay of a CongestionControlTable.
//
//mad:layout congestioncontroltable 2
type CongestionControlEntry struct {
	Shift      uint8  `bits:"0+2"`
	Multiplier uint16 `bits:"2+14"`
}

// Timestamp reads the clock of the congestion logs.
//
//mad:layout timestamp 4
//mad:attribute 0x0018 CC
type Timestamp struct {
	BaseLayer
	Timestamp uint32 `bits:"0+32"`
}
