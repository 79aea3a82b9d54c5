package layers

// Trap64 holds the details of traps 64 to 67: a port or multicast group came or went.
//
//mad:layout trap 54
//mad:trap 64 65 66 67
//mad:wireshark trap
type Trap64 struct {
	BaseLayer
	GID GID `bits:"48+128" ws:"gidaddr"`
}

// Trap68 holds the details of trap 68: paths are no longer valid.
//
//mad:layout trap 54
//mad:trap 68
//mad:wireshark trap
type Trap68 struct {
	BaseLayer
	ComponentMask uint64 `bits:"0+64" is:"hex" ws:"comp_mask"`
	WaitForRepath bool   `bits:"64+1" ws:"wait_for_repath"`
}

// Trap69 holds the details of trap 69: paths have been recomputed.
//
//mad:layout trap 54
//mad:trap 69
//mad:wireshark trap
type Trap69 struct {
	BaseLayer
	ComponentMask uint64 `bits:"0+64" is:"hex" ws:"comp_mask"`
}

// Trap128 holds the details of trap 128: some port of a switch went up or down.
//
//mad:layout trap 54
//mad:trap 128
//mad:wireshark trap
type Trap128 struct {
	BaseLayer
	LID LID `bits:"0+16" ws:"lidaddr"`
}

// Trap129 holds the details of traps 129 to 131: a port has too many errors.
//
//mad:layout trap 54
//mad:trap 129 130 131
//mad:wireshark trap
type Trap129 struct {
	BaseLayer
	LID  LID   `bits:"16+16" ws:"lidaddr"`
	Port uint8 `bits:"32+8" ws:"portno"`
}

// Trap144 holds the details of trap 144: a port's capabilities or settings changed.
//
//mad:layout trap 54
//mad:trap 144
//mad:wireshark trap
type Trap144 struct {
	BaseLayer
	LID               LID               `bits:"16+16" ws:"lidaddr"`
	OtherLocalChanges bool              `bits:"47+1"` // ChangeFlags says what changed.
	CapabilityMask    PortCapabilities  `bits:"48+32"`
	ChangeFlags       LocalChanges      `bits:"80+16" ws:"-"`
	CapabilityMask2   PortCapabilities2 `bits:"96+16" ws:"-"`
}

// LocalChanges says what trap 144 is about, besides the CapabilityMask.
//
//mad:flags
type LocalChanges uint16

// The local changes.
const (
	ChangedNodeDescription  LocalChanges = 1 << 0 // NodeDescription
	ChangedLinkWidthEnabled LocalChanges = 1 << 1 // LinkWidthEnabled
	ChangedLinkSpeedEnabled LocalChanges = 1 << 2 // LinkSpeedEnabled
	ChangedSMPriority       LocalChanges = 1 << 3 // SMPriority
	ChangedHierarchyInfo    LocalChanges = 1 << 4 // HierarchyInfo
	ChangedCapabilityMask2  LocalChanges = 1 << 5 // CapabilityMask2
)

// Trap145 holds the details of trap 145: a node has a new system image GUID.
//
//mad:layout trap 54
//mad:trap 145
//mad:wireshark trap
type Trap145 struct {
	BaseLayer
	LID             LID  `bits:"16+16" ws:"lidaddr"`
	SystemImageGUID GUID `bits:"48+64"`
}

// Trap256 holds the details of trap 256: the SMP that had a bad M_Key.
//
//mad:layout trap 54
//mad:trap 256
//mad:wireshark trap
type Trap256 struct {
	BaseLayer
	LID                LID         `bits:"16+16" ws:"lidaddr"`
	DrSLID             LID         `bits:"32+16"`
	Method             Method      `bits:"48+8"`
	AttributeID        AttributeID `bits:"64+16" name:"attr"`
	AttributeModifier  uint32      `bits:"80+32" name:"modifier" is:"hex"`
	MKey               uint64      `bits:"112+64" is:"secret"`
	DRNotice           bool        `bits:"184+1"` // The SMP was directed, and its return path follows.
	DRPathTruncated    bool        `bits:"185+1"`
	DRHopCount         uint8       `bits:"186+6"`
	DRNoticeReturnPath [30]byte    `bits:"192+240"`
}

// Trap257 holds the details of traps 257 and 258: the packet that had a bad
// P_Key or Q_Key. Fields numbered 1 are its source, and 2 its destination.
//
//mad:layout trap 54
//mad:trap 257 258
//mad:wireshark trap
type Trap257 struct {
	BaseLayer
	LID1 LID    `bits:"16+16" ws:"lidaddr1"`
	LID2 LID    `bits:"32+16" ws:"lidaddr2"`
	Key  uint32 `bits:"48+32" is:"hex"` // The P_Key or Q_Key.
	SL   uint8  `bits:"80+4"`
	QP1  uint32 `bits:"88+24"`
	QP2  uint32 `bits:"120+24"`
	GID1 GID    `bits:"144+128" ws:"gidaddr1"`
	GID2 GID    `bits:"272+128" ws:"gidaddr2"`
}

// Trap259 holds the details of trap 259: the packet that a switch port dropped
// for its P_Key. Fields numbered 1 are its source, and 2 its destination.
//
//mad:layout trap 54
//mad:trap 259
//mad:wireshark trap
type Trap259 struct {
	BaseLayer
	DataValid uint16 `bits:"0+16" is:"hex" wsfault:"reports every trap 259 as malformed"` // Which of the other fields are filled in.
	LID1      LID    `bits:"16+16" ws:"-"`
	LID2      LID    `bits:"32+16" ws:"-"`
	PKey      uint16 `bits:"48+16" is:"hex" wsfault:"reports every trap 259 as malformed"`
	SL        uint8  `bits:"64+4" ws:"-"`
	QP1       uint32 `bits:"72+24" ws:"-"`
	QP2       uint32 `bits:"104+24" ws:"-"`
	GID1      GID    `bits:"128+128" ws:"-"`
	GID2      GID    `bits:"256+128" ws:"-"`
	SwitchLID LID    `bits:"384+16" ws:"swlidaddr" wsfault:"reports every trap 259 as malformed"`
	Port      uint8  `bits:"400+8" ws:"-"`
}
