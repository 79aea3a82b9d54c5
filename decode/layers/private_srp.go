package layers

// SRPLoginRequest is the private data with which a SCSI RDMA initiator logs in.
//
//mad:layout srp 64
type SRPLoginRequest struct {
	BaseLayer
	Opcode               SRPOpcode        `bits:"0+8"`
	Tag                  uint64           `bits:"64+64" is:"hex"`
	MaxInitiatorIULength uint32           `bits:"128+32"`
	BufferFormats        SRPBufferFormats `bits:"192+16"`
	Flags                uint8            `bits:"208+8" is:"hex"`
	ImmediateDataOffset  uint16           `bits:"224+16"`
	InitiatorPortID      [16]byte         `bits:"256+128"`
	TargetPortID         [16]byte         `bits:"384+128"`
}

// SRPLoginRequestRDMA is SRPLoginRequest packed to fit behind an RDMACM header.
//
//mad:layout srp 56
type SRPLoginRequestRDMA struct {
	BaseLayer
	Tag                  uint64           `bits:"0+64" is:"hex"`
	BufferFormats        SRPBufferFormats `bits:"64+16"`
	Flags                uint8            `bits:"80+8" is:"hex"`
	Opcode               SRPOpcode        `bits:"88+8"`
	MaxInitiatorIULength uint32           `bits:"96+32"`
	InitiatorPortID      [16]byte         `bits:"128+128"`
	TargetPortID         [16]byte         `bits:"256+128"`
	ImmediateDataOffset  uint16           `bits:"384+16"`
}

// SRPLoginResponse is the private data with which an SRP target accepts a login.
//
//mad:layout srp 52
type SRPLoginResponse struct {
	BaseLayer
	Opcode               SRPOpcode        `bits:"0+8"`
	RequestLimitDelta    uint32           `bits:"32+32"`
	Tag                  uint64           `bits:"64+64" is:"hex"`
	MaxInitiatorIULength uint32           `bits:"128+32"`
	MaxTargetIULength    uint32           `bits:"160+32"`
	BufferFormats        SRPBufferFormats `bits:"192+16"`
	Flags                uint8            `bits:"208+8" is:"hex"`
}

// SRPLoginReject is the private data with which an SRP target refuses a login.
//
//mad:layout srp 32
type SRPLoginReject struct {
	BaseLayer
	Opcode        SRPOpcode        `bits:"0+8"`
	Reason        SRPRejectReason  `bits:"32+32"`
	Tag           uint64           `bits:"64+64" is:"hex"`
	BufferFormats SRPBufferFormats `bits:"192+16"`
}

// SRPOpcode is the type of an SRP login message.
//
//mad:enum hex
type SRPOpcode uint8

const (
	srpLoginRequest  SRPOpcode = 0x00 // SRP_LOGIN_REQ
	srpLoginResponse SRPOpcode = 0xc0 // SRP_LOGIN_RSP
	srpLoginReject   SRPOpcode = 0xc2 // SRP_LOGIN_REJ
)

// SRPBufferFormats is a set of ways to describe a data buffer.
//
//mad:flags
type SRPBufferFormats uint16

const (
	srpDirect   SRPBufferFormats = 2 // Direct
	srpIndirect SRPBufferFormats = 4 // Indirect
)

// SRPRejectReason says why an SRP target refused a login.
//
//mad:enum hex
type SRPRejectReason uint32

const (
	_ SRPRejectReason = 0x10000 // unable to establish a channel
	_ SRPRejectReason = 0x10001 // insufficient resources
	_ SRPRejectReason = 0x10002 // requested IU length too large
	_ SRPRejectReason = 0x10003 // unable to associate the channel
	_ SRPRejectReason = 0x10004 // unsupported descriptor format
	_ SRPRejectReason = 0x10005 // multiple channels not supported
	_ SRPRejectReason = 0x10006 // channel limit reached
)

// SRP has neither a magic number nor a fixed service ID, so these functions
// look for values that only a login is likely to have.

func isSRPLogin(data []byte) bool {
	return len(data) >= 64 && bigEndian.Uint64(data) == uint64(srpLoginRequest) && plausibleSRP(data[16:], data[24:])
}

func isSRPLoginOverRDMACM(data []byte) bool {
	return len(data) >= 56 && SRPOpcode(data[11]) == srpLoginRequest && plausibleSRP(data[12:], data[8:])
}

func isSRPResponse(data []byte) bool {
	return len(data) >= 52 && bigEndian.Uint32(data) == uint32(srpLoginResponse)<<24 && plausibleSRP(data[16:], data[24:])
}

func isSRPReject(data []byte) bool {
	return len(data) >= 32 && bigEndian.Uint32(data) == uint32(srpLoginReject)<<24 && bigEndian.Uint32(data[4:])>>8 == 0x100
}

func plausibleSRP(iuLength, bufferFormats []byte) bool {
	length, formats := bigEndian.Uint32(iuLength), SRPBufferFormats(bigEndian.Uint16(bufferFormats))
	return length >= 64 && length < 1<<20 && formats != 0 && formats&^(srpDirect|srpIndirect) == 0
}
