package layers

import "github.com/google/gopacket"

// RMPPType says what part an RMPP packet plays in a transfer.
//
//mad:enum
type RMPPType uint8

// The RMPP packet types.
const (
	RMPPNone  RMPPType = 0 // None
	RMPPData  RMPPType = 1 // DATA
	RMPPAck   RMPPType = 2 // ACK
	RMPPStop  RMPPType = 3 // STOP
	RMPPAbort RMPPType = 4 // ABORT
)

// RMPPFlags places a packet within its transfer.
//
//mad:flags
type RMPPFlags uint8

// The RMPP flags. Without RMPPActive the rest of the header means nothing.
const (
	RMPPActive RMPPFlags = 1 // Active
	RMPPFirst  RMPPFlags = 2 // First
	RMPPLast   RMPPFlags = 4 // Last
)

// RMPPStatus says why a transfer was stopped or aborted.
//
//mad:enum
type RMPPStatus uint8

// The RMPP status codes.
const (
	RMPPStatusNormal             RMPPStatus = 0   // normal
	RMPPStatusResourcesExhausted RMPPStatus = 1   // resources exhausted
	RMPPStatusTotalTimeTooLong   RMPPStatus = 118 // total time too long
	RMPPStatusBadLength          RMPPStatus = 119 // Last flag and payload length disagree
	RMPPStatusBadSegment         RMPPStatus = 120 // First flag and segment number disagree
	RMPPStatusBadType            RMPPStatus = 121 // bad RMPP type
	RMPPStatusWindowTooSmall     RMPPStatus = 122 // new window too small
	RMPPStatusSegmentTooBig      RMPPStatus = 123 // segment number too big
	RMPPStatusIllegalStatus      RMPPStatus = 124 // illegal status
	RMPPStatusUnsupportedVersion RMPPStatus = 125 // unsupported version
	RMPPStatusTooManyRetries     RMPPStatus = 126 // too many retries
	RMPPStatusUnspecified        RMPPStatus = 127 // unspecified error
)

// RMPP is the header of the reliable multi-packet protocol, which carries data
// too large for one MAD.
//
//mad:layout rmpp 12
//mad:wireshark rmpp
type RMPP struct {
	BaseLayer
	// MAD is the header before this one. It plays the part of Chain.MAD.
	MAD *MAD `bits:"-"`

	Version       uint8      `bits:"0+8" ws:"rmppversion"`
	Type          RMPPType   `bits:"8+8" ws:"rmpptype"`
	RRespTime     uint8      `bits:"16+5" name:"resp_time" wsfault:"reads 4 bits instead of 5"` // 4.096 µs × 2ⁿ; 31 means none is given.
	Flags         RMPPFlags  `bits:"21+3" ws:"rmppflags" wsfault:"reads 4 bits instead of 3"`
	Status        RMPPStatus `bits:"24+8" ws:"rmppstatus"`
	SegmentNumber uint32     `bits:"32+32" ws:"segmentnumber,data1"`
	PayloadLength uint32     `bits:"64+32" ws:"payloadlength,newwindowlast,data2"` // Of the whole transfer in the first segment, and of the last in the last. In an ACK it is NewWindowLast.
}

func (r *RMPP) follow(mad *MAD, _ *RMPP) { r.MAD = mad }

// startsData reports whether the class's data starts with an attribute.
func (r *RMPP) startsData() bool {
	return r.Flags&RMPPActive == 0 || r.Type == RMPPData && r.Flags&RMPPFirst != 0
}

// NextLayerType implements gopacket.DecodingLayer.
func (r *RMPP) NextLayerType() gopacket.LayerType {
	switch {
	case r.MAD == nil:
		return gopacket.LayerTypePayload
	case r.MAD.Class == ClassSA:
		return LayerTypeSA
	case r.MAD.Class.HasOUI():
		return LayerTypeVendor
	default:
		return LayerTypeDevMgt
	}
}
