package dissect

import (
	"encoding/binary"
	"sync"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// Tone says how much the frame should stand out in a list.
func (f *Frame) Tone() Tone {
	switch {
	case f.IsFailure():
		return Failure
	case !f.IsMAD():
		return f.otherPacketTone()
	case f.Facts.Flags&Unanswered != 0 || f.retries() > 0:
		return Warning
	case f.Method() == layers.MethodTrap:
		return Notable
	case f.Facts.Flags&Duplicate != 0:
		return Muted
	}
	return Plain
}

// IsFailure reports whether the frame tells of a failure, is one, or is malformed.
func (f *Frame) IsFailure() bool {
	if !f.IsMAD() {
		syndrome, ok := f.Syndrome()
		return ok && syndrome.IsFatal() && f.Opcode().IsReliableConnection()
	}
	return ibwire.ReportsFailure(f.MAD) || f.Problem() != WellFormed || f.Notes().Event != capmeta.EventNone
}

func (f *Frame) retries() uint32 {
	if len(f.Comments) == 0 {
		return uint32(f.Facts.Retry)
	}
	return max(uint32(f.Facts.Retry), f.Notes().Retry)
}

// AppendSummary appends all of a line that follows the addresses.
func (f *Frame) AppendSummary(dst []byte) []byte {
	if f.Captured < MADSize || f.Class().HasOUI() {
		return f.AppendInfo(append(f.AppendClass(dst), ' '))
	}
	o := f.operation()
	if dst = append(dst, o.text...); o.layout != nil && f.Status() == 0 {
		return f.appendRemarks(f.appendPlainDetails(dst, o))
	}
	return f.appendRemarks(f.appendDetails(dst))
}

// operation is what the first bytes and the attribute ID of a whole MAD decide,
// in a class without an OUI.
type operation struct {
	key uint64
	// text is "SMP Get(PortInfo)".
	text      []byte
	attribute *field.Attribute
	// layout is set if the payload is always that one attribute, from start to end.
	layout     *field.Layout
	start, end uint16
	// spans and decoded are what Sensitive gives for the usual record, once that is known.
	spans   []Span
	decoded []byte
}

// operation returns the frame's, from among those met lately if it can.
func (f *Frame) operation() *operation {
	mad := f.MAD
	key := 1<<48 | uint64(binary.BigEndian.Uint32(mad[:]))<<16 | uint64(binary.BigEndian.Uint16(mad[ibwire.AttributeAt:]))
	o := &f.memory().operations[key*hashMultiplier>>57]
	if o.key != key {
		o.init(key, f)
	}
	f.described, f.isDescribed = o.attribute, true
	return o
}

func (o *operation) init(key uint64, f *Frame) {
	o.key, o.attribute, o.layout, o.decoded = key, f.attribute(), nil, o.decoded[:0]
	o.text = f.AppendOperation(append(f.AppendClass(o.text[:0]), ' '))
	if class := field.ClassOf(f.Class()); o.attribute != nil && len(o.attribute.Layouts) == 1 && !class.RMPP {
		offset, size := class.Data(o.attribute)
		o.layout, o.start, o.end = o.attribute.Layouts[0], uint16(offset), uint16(offset+size)
	}
}

// AppendClass appends a short name for the MAD's class, or for the protocol of
// another packet.
func (f *Frame) AppendClass(dst []byte) []byte {
	switch {
	case !f.IsMAD():
		return append(dst, f.protocol()...)
	case f.Captured < 2:
		return append(dst, "MAD"...)
	case f.IsOmniPath():
		return append(dst, "OPA"...)
	}
	switch class := f.Class(); {
	case class.IsSMP():
		return append(dst, "SMP"...)
	case class.HasOUI() && f.oui() == layers.OUIOpenIB && class == layers.ClassPing:
		return append(dst, "ibping"...)
	case class.HasOUI() && f.oui() == layers.OUIOpenIB && class == layers.ClassSysStat:
		return append(dst, "ibsysstat"...)
	case classNames()[class] != "":
		return append(dst, classNames()[class]...)
	case class.IsVendor():
		return appendHex(append(dst, "Vendor-"...), uint64(class), 8)
	default:
		return appendHex(append(dst, "Class-"...), uint64(class), 8)
	}
}

var classNames = sync.OnceValue(func() (names *[256]string) {
	names = new([256]string)
	for _, name := range field.MAD.Field("Class").Names {
		names[name.Value] = name.Name
	}
	return names
})

func (f *Frame) protocol() string {
	switch o := &f.Offsets; {
	case o.LRH != Absent:
		return "IB"
	case o.BTH != Absent:
		return "RoCE"
	case o.UDP != Absent:
		return "UDP"
	case o.IPv4 != Absent || o.IPv6 != Absent:
		return "IP"
	case o.Ethernet != Absent:
		return "Ethernet"
	}
	return "Unknown"
}

// AppendInfo appends what the frame says and what became of it.
func (f *Frame) AppendInfo(dst []byte) []byte { return f.appendRemarks(f.AppendMessage(dst)) }

// AppendMessage appends what the frame says, fit for a terminal. It never shows a key.
func (f *Frame) AppendMessage(dst []byte) []byte {
	switch {
	case !f.IsMAD():
		dst = f.appendOtherPacket(dst)
	case !f.hasHeader():
		dst = append(dst, "header incomplete"...)
	default:
		dst = f.AppendOperation(dst)
		dst = f.appendDetails(dst)
	}
	return dst
}

func (f *Frame) appendOtherPacket(dst []byte) []byte {
	if f.IsData() {
		return f.appendDataPacket(dst)
	}
	return append(appendCount(dst, max(f.Length, len(f.Data))-f.packetStart(), "byte"), ", not a MAD"...)
}

// AppendOperation appends Get(PortInfo), or only REQ for a CM message.
func (f *Frame) AppendOperation(dst []byte) []byte {
	if f.IsOmniPath() {
		dst = append(f.Class().AppendTo(append(dst, "Omni-Path "...)), ' ')
	} else if f.Class() == layers.ClassCM && f.Method() == layers.MethodSend && f.attribute() != nil {
		return f.appendAttribute(dst)
	}
	dst = append(f.appendAttribute(append(f.appendMethod(dst), '(')), ')')
	if f.Class().HasOUI() && f.oui() != layers.OUIOpenIB && f.Captured >= ibwire.RMPPPayloadAt+4 {
		dst = f.oui().AppendTo(append(dst, " OUI "...))
	}
	return dst
}

func (f *Frame) appendMethod(dst []byte) []byte {
	if !f.hasHeader() {
		return dst
	}
	return f.Method().AppendTo(dst)
}

func (f *Frame) appendAttribute(dst []byte) []byte {
	if attribute := f.attribute(); attribute != nil {
		return append(dst, attribute.Name...)
	}
	if !f.hasHeader() {
		return dst
	}
	return appendHex(dst, uint64(f.AttributeID()), 16)
}

// appendStatus appends nothing for success.
func (f *Frame) appendStatus(dst []byte) []byte {
	if f.Status() == 0 {
		return dst
	}
	return f.Status().AppendDescription(dst, f.Class())
}

// appendRemarks appends, each in brackets, what is known beyond the MAD's bytes.
func (f *Frame) appendRemarks(dst []byte) []byte {
	if f.IsMAD() {
		dst = f.appendOutcome(dst)
	} else if f.Facts.Retry > 0 {
		dst = append(dst, " [sent again]"...)
	}
	if len(f.Comments) > 0 {
		dst = appendNotes(dst, f.Notes())
	}
	if lost := f.Lost(); lost > 0 {
		dst = append(appendNumber(dst, " [capture dropped ", lost), " before this]"...)
	}
	return dst
}

func (f *Frame) appendOutcome(dst []byte) []byte {
	if f.Problem() != WellFormed {
		dst = append(f.AppendProblem(append(dst, " [malformed: "...)), ']')
	}
	if f.IsCut() {
		dst = append(f.appendCut(append(dst, " ["...)), ']')
	}
	if retries := f.retries(); retries > 0 {
		dst = append(appendNumber(dst, " [retry ", uint64(retries)), ']')
	}
	flags := f.Facts.Flags
	if flags&HasLatency != 0 && f.Facts.RequestIn != 0 {
		dst = append(AppendDuration(append(dst, " ["...), f.Facts.Latency), ']')
	}
	if flags&Unanswered != 0 {
		dst = append(dst, " [unanswered]"...)
	}
	if flags&Duplicate != 0 {
		dst = append(dst, " [duplicate]"...)
	}
	return dst
}

func (f *Frame) appendCut(dst []byte) []byte {
	return append(appendNumber(dst, "only ", uint64(f.Captured)), " of 256 bytes captured"...)
}

func appendNotes(dst []byte, notes capmeta.Notes) []byte {
	if notes.Event != capmeta.EventNone {
		dst = append(append(dst, " [event: "...), notes.Event.String()...)
		if notes.Errno != 0 {
			dst = appendNumber(dst, ", errno ", uint64(notes.Errno))
		}
		if notes.WCStatus != 0 {
			dst = appendNumber(dst, ", completion status ", uint64(notes.WCStatus))
		}
		dst = append(dst, ']')
	}
	if notes.Local {
		dst = append(dst, " [local]"...)
	}
	if notes.PID != 0 || len(notes.Comm) > 0 {
		dst = text.AppendTerminal(append(dst, " ["...), notes.Comm)
		if len(notes.Comm) > 0 && notes.PID != 0 {
			dst = append(dst, ' ')
		}
		if notes.PID != 0 {
			dst = appendNumber(dst, "pid ", uint64(notes.PID))
		}
		dst = append(dst, ']')
	}
	return dst
}

// appendCount appends "1 record" or "3 records".
func appendCount(dst []byte, n int, noun string) []byte {
	dst = append(append(appendUint(dst, uint64(n)), ' '), noun...)
	if n != 1 {
		dst = append(dst, 's')
	}
	return dst
}
