package dissect

import (
	"encoding/binary"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// The methods in this file read the MAD's headers, and need f.IsMAD().

// Class returns the management class.
func (f *Frame) Class() layers.Class { return layers.Class(f.MAD[ibwire.ClassAt]) }

// Method returns the method, with its response bit.
func (f *Frame) Method() layers.Method { return layers.Method(f.MAD[ibwire.MethodAt]) }

// Status returns the status, without a directed route's D bit.
func (f *Frame) Status() layers.Status {
	status := layers.Status(binary.BigEndian.Uint16(f.MAD[ibwire.StatusAt:]))
	if f.Class() == layers.ClassDirectedSMP {
		status &^= ibwire.DirectionBit
	}
	return status
}

// TransactionID returns the TID.
func (f *Frame) TransactionID() uint64 { return binary.BigEndian.Uint64(f.MAD[ibwire.TIDAt:]) }

// AttributeID returns the attribute ID.
func (f *Frame) AttributeID() layers.AttributeID {
	return layers.AttributeID(binary.BigEndian.Uint16(f.MAD[ibwire.AttributeAt:]))
}

// Modifier returns the attribute modifier.
func (f *Frame) Modifier() uint32 { return binary.BigEndian.Uint32(f.MAD[ibwire.ModifierAt:]) }

// IsOmniPath reports whether the MAD is Omni-Path's, whose attributes share
// their IDs with InfiniBand's but not their layouts.
func (f *Frame) IsOmniPath() bool { return f.MAD[ibwire.BaseVersionAt] == layers.BaseVersionOmniPath }

// hasHeader reports whether the frame holds a MAD's whole common header.
func (f *Frame) hasHeader() bool { return f.Captured >= ibwire.CommonHeaderSize }

// oui is meaningful only in the classes that have one.
func (f *Frame) oui() layers.OUI {
	return layers.OUI(binary.BigEndian.Uint32(f.MAD[ibwire.RMPPPayloadAt:]) & 0xffffff)
}

// attribute returns nil for an unknown attribute.
func (f *Frame) attribute() *field.Attribute {
	if !f.isDescribed {
		f.describe()
	}
	return f.described
}

func (f *Frame) describe() {
	f.described, f.isDescribed = nil, true
	if f.hasHeader() && !f.IsOmniPath() {
		f.described = field.AttributeOf(f.Class(), f.oui(), f.AttributeID())
	}
}

func (f *Frame) isDirected() bool {
	return f.Class() == layers.ClassDirectedSMP && !f.IsOmniPath()
}

func (f *Frame) isReturning() bool {
	return binary.BigEndian.Uint16(f.MAD[ibwire.StatusAt:])&ibwire.DirectionBit != 0
}

func (f *Frame) hopCount() int { return int(f.MAD[ibwire.HopCountAt]) }

// route returns the ports of a directed route, starting with the unused first
// byte. It is nil if the capture lacks them.
func (f *Frame) route() []byte {
	count := f.hopCount()
	end := ibwire.InitialPathAt + 1 + min(count, ibwire.MaxHops)
	if end > f.Captured {
		return nil
	}
	return f.MAD[ibwire.InitialPathAt:end]
}

// rmppHeader is a view of the bytes of a MAD whose RMPP header is active.
type rmppHeader []byte

// rmpp returns nil unless the MAD is part of an RMPP transfer.
func (f *Frame) rmpp() rmppHeader {
	if f.MAD[ibwire.RMPPFlagsAt]&ibwire.RMPPActive == 0 || !f.Class().HasRMPP() || f.IsOmniPath() || f.Captured < ibwire.RMPPPayloadAt {
		return nil
	}
	return f.MAD[:]
}

func (r rmppHeader) version() byte   { return r[ibwire.RMPPVersionAt] }
func (r rmppHeader) kind() byte      { return r[ibwire.RMPPTypeAt] }
func (r rmppHeader) isFirst() bool   { return r[ibwire.RMPPFlagsAt]&ibwire.RMPPFirst != 0 }
func (r rmppHeader) isLast() bool    { return r[ibwire.RMPPFlagsAt]&ibwire.RMPPLast != 0 }
func (r rmppHeader) status() byte    { return r[ibwire.RMPPStatusAt] }
func (r rmppHeader) segment() uint32 { return binary.BigEndian.Uint32(r[ibwire.RMPPSegmentAt:]) }

// length is PayloadLength in a DATA packet and NewWindowLast in an ACK.
func (r rmppHeader) length() uint32 { return binary.BigEndian.Uint32(r[ibwire.RMPPLengthAt:]) }

func (r rmppHeader) isControl() bool {
	return r.kind() >= ibwire.RMPPAck && r.kind() <= ibwire.RMPPAbort
}

// recordSize returns the SA header's AttributeOffset in bytes.
func (f *Frame) recordSize() int { return 8 * int(binary.BigEndian.Uint16(f.MAD[ibwire.SAOffsetAt:])) }

func (f *Frame) componentMask() uint64 { return binary.BigEndian.Uint64(f.MAD[ibwire.SAMaskAt:]) }

func (f *Frame) isTable() bool {
	method := f.Method()
	return f.Class() == layers.ClassSA && (method == layers.MethodGetTableResp || method == layers.MethodGetMultiResp)
}

// service returns the service of a CM message, or zero if it is unknown.
func (f *Frame) service() layers.ServiceID {
	if id := f.AttributeID(); id == layers.AttrREQ || id == layers.AttrSIDRREQ {
		return layers.ServiceID(binary.BigEndian.Uint64(f.MAD[ibwire.CommonHeaderSize+8:]))
	}
	return layers.ServiceID(f.Facts.ServiceID)
}
