package dissect

import (
	"encoding/binary"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/field"
)

// The methods in this file read the MAD's headers, and need f.IsMAD().

const (
	commonHeaderSize = 24
	// rmppHeaderEnd is where the bytes that RMPP counts as payload start.
	rmppHeaderEnd = 36

	baseVersionInfiniBand = 0x01
	baseVersionOmniPath   = 0x80
	directionBit          = 0x8000
	maxHops               = 63
)

// Class returns the management class.
func (f *Frame) Class() layers.Class { return layers.Class(f.MAD[1]) }

// Method returns the method, with its response bit.
func (f *Frame) Method() layers.Method { return layers.Method(f.MAD[3]) }

// Status returns the status, without a directed route's D bit.
func (f *Frame) Status() layers.Status {
	status := layers.Status(binary.BigEndian.Uint16(f.MAD[4:]))
	if f.Class() == layers.ClassDirectedSMP {
		status &^= directionBit
	}
	return status
}

// TransactionID returns the TID.
func (f *Frame) TransactionID() uint64 { return binary.BigEndian.Uint64(f.MAD[8:]) }

// AttributeID returns the attribute ID.
func (f *Frame) AttributeID() layers.AttributeID {
	return layers.AttributeID(binary.BigEndian.Uint16(f.MAD[16:]))
}

// Modifier returns the attribute modifier.
func (f *Frame) Modifier() uint32 { return binary.BigEndian.Uint32(f.MAD[20:]) }

// IsOmniPath reports whether the MAD is Omni-Path's, whose attributes share
// their IDs with InfiniBand's but not their layouts.
func (f *Frame) IsOmniPath() bool { return f.MAD[0] == baseVersionOmniPath }

// hasHeader reports whether the frame holds a MAD's whole common header.
func (f *Frame) hasHeader() bool { return f.Captured >= commonHeaderSize }

// oui is meaningful only in the classes that have one.
func (f *Frame) oui() layers.OUI {
	return layers.OUI(binary.BigEndian.Uint32(f.MAD[rmppHeaderEnd:]) & 0xffffff)
}

// attribute returns nil for an unknown attribute.
func (f *Frame) attribute() *field.Attribute {
	if f.IsOmniPath() || !f.hasHeader() {
		return nil
	}
	return field.AttributeOf(f.Class(), f.oui(), f.AttributeID())
}

func (f *Frame) isDirected() bool {
	return f.Class() == layers.ClassDirectedSMP && !f.IsOmniPath()
}

func (f *Frame) isReturning() bool { return binary.BigEndian.Uint16(f.MAD[4:])&directionBit != 0 }

func (f *Frame) hops() (pointer, count int) { return int(f.MAD[6]), int(f.MAD[7]) }

// route returns the ports of a directed route, after the unused first byte. It
// is nil if the capture lacks them.
func (f *Frame) route() []byte {
	const initialPath = 128
	_, count := f.hops()
	end := initialPath + 1 + min(count, maxHops)
	if end > f.Captured {
		return nil
	}
	return f.MAD[initialPath:end]
}

// rmppHeader is a view of the bytes of a MAD whose RMPP header is active.
type rmppHeader []byte

// The types of RMPP packet, and the bits of its flags.
const (
	rmppData  = 1
	rmppACK   = 2
	rmppStop  = 3
	rmppAbort = 4

	rmppActive = 1
	rmppFirst  = 2
	rmppLast   = 4
)

// rmpp returns nil unless the MAD is part of an RMPP transfer.
func (f *Frame) rmpp() rmppHeader {
	if f.MAD[26]&rmppActive == 0 || !f.Class().HasRMPP() || f.IsOmniPath() || f.Captured < rmppHeaderEnd {
		return nil
	}
	return f.MAD
}

func (r rmppHeader) version() byte   { return r[24] }
func (r rmppHeader) kind() byte      { return r[25] }
func (r rmppHeader) isFirst() bool   { return r[26]&rmppFirst != 0 }
func (r rmppHeader) isLast() bool    { return r[26]&rmppLast != 0 }
func (r rmppHeader) status() byte    { return r[27] }
func (r rmppHeader) segment() uint32 { return binary.BigEndian.Uint32(r[28:]) }

// length is PayloadLength in a DATA packet and NewWindowLast in an ACK.
func (r rmppHeader) length() uint32 { return binary.BigEndian.Uint32(r[32:]) }

func (r rmppHeader) isControl() bool { return r.kind() >= rmppACK && r.kind() <= rmppAbort }

// recordSize returns the SA header's AttributeOffset in bytes.
func (f *Frame) recordSize() int { return 8 * int(binary.BigEndian.Uint16(f.MAD[44:])) }

func (f *Frame) componentMask() uint64 { return binary.BigEndian.Uint64(f.MAD[48:]) }

func (f *Frame) isTable() bool {
	method := f.Method()
	return f.Class() == layers.ClassSA && (method == layers.MethodGetTableResp || method == layers.MethodGetMultiResp)
}

// service returns the service of a CM message, or zero if it is unknown.
func (f *Frame) service() layers.ServiceID {
	if id := f.AttributeID(); id == layers.AttrREQ || id == layers.AttrSIDRREQ {
		return layers.ServiceID(binary.BigEndian.Uint64(f.MAD[commonHeaderSize+8:]))
	}
	return layers.ServiceID(f.Facts.ServiceID)
}
