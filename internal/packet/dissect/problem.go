package dissect

import (
	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// Problem is the way in which a MAD is malformed.
type Problem uint8

// The problems, in the order in which they are looked for.
const (
	WellFormed Problem = iota
	// TooShort is a MAD that was short on the wire. One that the capture cut is
	// not malformed; see IsCut.
	TooShort
	BadBaseVersion
	SMPOnQP1
	GMPOnQP0
	TooManyHops
	BadHopPointer
	BadRMPPVersion
	BadRMPPType
	BadRMPPSegment
	BadRMPPLength
	// DiscardedByKernel is a MAD that failed a check of the receiving kernel's
	// for a reason that its bytes do not show.
	DiscardedByKernel
)

var problemWords = [...]string{
	WellFormed:        "",
	TooShort:          "shorter than 256 bytes",
	BadBaseVersion:    "unknown base version",
	SMPOnQP1:          "SMP not sent to QP0",
	GMPOnQP0:          "sent to QP0, but not an SMP",
	TooManyHops:       "hop count above 63",
	BadHopPointer:     "hop pointer beyond the route",
	BadRMPPVersion:    "unknown RMPP version",
	BadRMPPType:       "unknown RMPP type",
	BadRMPPSegment:    "RMPP segment number contradicts the First flag",
	BadRMPPLength:     "impossible RMPP payload length",
	DiscardedByKernel: "discarded by the kernel as invalid",
}

// String returns the problem in words, or "" for WellFormed.
func (p Problem) String() string { return problemWords[p] }

// IsCut reports whether the capture holds less of the MAD than the wire did.
func (f *Frame) IsCut() bool {
	return f.IsMAD() && f.Captured < MADSize && len(f.Data) < f.Length && f.Offsets.MAD+f.Captured == len(f.Data)
}

// Problem returns the first thing that is wrong with the frame's MAD. It costs
// a few comparisons. A frame without a MAD is WellFormed.
func (f *Frame) Problem() Problem {
	if !f.IsMAD() || f.isUsual && len(f.Comments) == 0 && isSoundDirectedSMP((*[usualMAD + MADSize]byte)(f.Data)) {
		return WellFormed
	}
	problem := f.headerProblem()
	if problem == WellFormed && len(f.Comments) > 0 && f.Notes().Invalid {
		return DiscardedByKernel
	}
	return problem
}

// isSoundDirectedSMP is a short test for most of a sweep's records.
func isSoundDirectedSMP(record *[usualMAD + MADSize]byte) bool {
	mad := record[usualMAD:]
	return mad[ibwire.BaseVersionAt] == layers.BaseVersionInfiniBand && layers.Class(mad[ibwire.ClassAt]) == layers.ClassDirectedSMP &&
		record[usualBTH+7] == 0 && mad[ibwire.HopCountAt] <= ibwire.MaxHops && mad[ibwire.HopPointerAt] <= mad[ibwire.HopCountAt]+1
}

func (f *Frame) headerProblem() Problem {
	if f.Captured < MADSize {
		// Omni-Path MADs vary in length.
		if !f.IsCut() && (!f.IsOmniPath() || !f.hasHeader()) {
			return TooShort
		}
		if !f.hasHeader() {
			return WellFormed
		}
	}
	mad := f.MAD
	class, toQP0 := layers.Class(mad[ibwire.ClassAt]), queuePair(f.Data[f.Offsets.BTH+4:]) == 0
	switch version := mad[ibwire.BaseVersionAt]; {
	case version == layers.BaseVersionOmniPath:
		return WellFormed
	case version != layers.BaseVersionInfiniBand:
		return BadBaseVersion
	case class.IsSMP() && !toQP0:
		return SMPOnQP1
	case !class.IsSMP() && toQP0:
		return GMPOnQP0
	case class == layers.ClassDirectedSMP:
		return routeProblem(int(mad[ibwire.HopPointerAt]), int(mad[ibwire.HopCountAt]))
	}
	return f.rmpp().problem()
}

func routeProblem(pointer, count int) Problem {
	switch {
	case count > ibwire.MaxHops:
		return TooManyHops
	case pointer > count+1:
		return BadHopPointer
	}
	return WellFormed
}

func (r rmppHeader) problem() Problem {
	switch {
	case r == nil:
		return WellFormed
	case r.version() != 1:
		return BadRMPPVersion
	case r.isControl():
		return WellFormed
	case r.kind() != ibwire.RMPPData:
		return BadRMPPType
	case r.segment() == 0 || r.isFirst() != (r.segment() == 1):
		return BadRMPPSegment
	case r.isLast() && r.length() > MADSize-ibwire.RMPPPayloadAt:
		return BadRMPPLength
	}
	return WellFormed
}

// AppendProblem appends the frame's Problem in words, with the value at fault.
func (f *Frame) AppendProblem(dst []byte) []byte {
	problem := f.Problem()
	dst = append(dst, problem.String()...)
	var value uint64
	switch problem {
	case TooShort:
		value = uint64(f.Captured)
	case BadBaseVersion:
		value = uint64(f.MAD[ibwire.BaseVersionAt])
	case TooManyHops:
		value = uint64(f.MAD[ibwire.HopCountAt])
	case BadHopPointer:
		value = uint64(f.MAD[ibwire.HopPointerAt])
	case BadRMPPVersion:
		if f.lacksRMPPHeader() {
			return dst // The byte may be part of a key.
		}
		value = uint64(f.rmpp().version())
	case BadRMPPType:
		value = uint64(f.rmpp().kind())
	case BadRMPPSegment:
		value = uint64(f.rmpp().segment())
	case BadRMPPLength:
		value = uint64(f.rmpp().length())
	default:
		return dst
	}
	return append(appendNumber(dst, " (", value), ')')
}
