// Package dissect finds the MAD in a captured frame and presents it: as fields
// for filters and output, as a tree and as a one-line summary.
package dissect

import (
	"cmp"
	"encoding/binary"

	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// MADSize is the length of a whole MAD in bytes.
const MADSize = ibwire.MADSize

// Absent is the value in Offsets of a header that the frame lacks.
const Absent = -1

// Offsets tells where each header starts in a frame's data. A header that is
// present was captured whole, except the MAD. DETH is that of a MAD.
type Offsets struct {
	ERF, Ethernet, VLAN, IPv4, IPv6, UDP, LRH, GRH, BTH, DETH, MAD int
}

// Frame is one captured packet with its headers located and, where analysis
// ran, what it found. One Frame serves a whole scan: fill in Packet, then call
// Locate. Nothing that it points to outlives the next packet, except Data that is
// lent. Even reading it is for one goroutine at a time.
type Frame struct {
	pcapng.Packet
	// IsLent says that Data stays as it is until it is given back, as by Relay.GiveBack.
	IsLent bool
	// Number is Packet.Number, except where several files are read as one.
	Number uint64
	// Origin describes the interface that captured the frame; it is never nil.
	Origin *capmeta.Interface
	// Start and Previous are the timestamps of the capture's first packet and of
	// the packet before this one.
	Start, Previous int64

	Offsets Offsets
	// MAD is nil unless the frame holds one. What lies past Captured is zero.
	MAD *[MADSize]byte
	// Captured is how many bytes of the MAD the frame holds.
	Captured int

	Facts Facts
	// Names resolves the nodes in Facts; it is nil without analysis.
	Names Names
	// Reassembled is the payload of the RMPP transfer that this frame
	// completes, without any headers, when that took several segments.
	Reassembled []byte
	// CitedLIDs, if set, are those of which the summary of a forwarding table shows one.
	CitedLIDs []uint16

	// copied is set for a frame from a Batch, and stands in for Names.
	copied *frameCopy
	link   pcapng.LinkType
	// isUsual says that Offsets and Captured are those of the usual record.
	isUsual bool
	// erfLoss is the ERF header's loss counter, and slid and dlid are from the LRH.
	erfLoss, slid, dlid uint16
	// payloadEnd is where the ICRC of a data packet starts, according to its headers.
	payloadEnd int

	padded [MADSize]byte
	// scratch holds the value of a computed field until the next one is read.
	scratch []byte
	spans   []Span
	hidden  [InReassembled + 1]hiddenCache
	recent  *recentTexts
	// second is the time last written in UTC.
	second formattedSecond
	// notes are parsed on first use.
	notes    capmeta.Notes
	hasNotes bool
	// described is the MAD's attribute, which is looked up on first use.
	described   *field.Attribute
	isDescribed bool
}

// IsMAD reports whether the frame holds a management datagram.
func (f *Frame) IsMAD() bool { return f.MAD != nil }

// Lost returns how many packets the capture lost just before f, according to the
// file or else to the ERF header.
func (f *Frame) Lost() uint64 {
	if f.Drops != 0 {
		return f.Drops
	}
	return uint64(f.erfLoss)
}

// Exchange returns the first frame of the CM connection or transaction that f
// is part of, or f's own number.
func (f *Frame) Exchange() uint64 { return cmp.Or(f.Facts.Connection, f.Facts.Transaction, f.Number) }

// Notes returns what madcap recorded in the frame's comments.
func (f *Frame) Notes() capmeta.Notes {
	if len(f.Comments) == 0 {
		return capmeta.Notes{}
	}
	if !f.hasNotes {
		f.notes, f.hasNotes = capmeta.ParseNotes(f.Comments), true
	}
	return f.notes
}

// LIDs returns the source and destination LIDs, or zeros without an LRH.
func (f *Frame) LIDs() (source, destination uint16) { return f.slid, f.dlid }

// QPs returns the source and destination queue pairs of a MAD.
func (f *Frame) QPs() (source, destination uint32) {
	return queuePair(f.Data[f.Offsets.DETH+4:]), queuePair(f.Data[f.Offsets.BTH+4:])
}

// queuePair reads the low 24 bits of a word.
func queuePair(word []byte) uint32 { return binary.BigEndian.Uint32(word) & ibwire.QPMask }

// GIDs returns the global addresses from the GRH or the IP header. An IPv4
// address comes back in the mapped form that RoCE uses as its GID.
func (f *Frame) GIDs() (source, destination [16]byte, ok bool) {
	if at := max(f.Offsets.GRH, f.Offsets.IPv6); at != Absent {
		return [16]byte(f.Data[at+8:]), [16]byte(f.Data[at+24:]), true
	}
	if at := f.Offsets.IPv4; at != Absent {
		source[10], source[11] = 0xff, 0xff
		destination = source
		copy(source[12:], f.Data[at+12:])
		copy(destination[12:], f.Data[at+16:])
		return source, destination, true
	}
	return source, destination, false
}
