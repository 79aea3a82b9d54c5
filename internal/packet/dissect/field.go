package dissect

import (
	"bytes"
	"iter"
	"net/netip"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// Type says how a field's values are written and compared.
type Type uint8

// The types. Those up to TypeTime are held in Value.Uint, the signed ones in
// two's complement, and the rest in Value.Bytes.
const (
	TypeUint Type = iota
	TypeBool
	TypeInt
	TypeDuration // nanoseconds
	TypeTime     // Unix nanoseconds
	TypeText
	TypeBytes
	TypeMAC
	TypeAddress // a GID or an IP address of 4 or 16 bytes
	TypeRoute   // one port number a byte
)

var typeNames = [...]string{"number", "boolean", "number", "duration", "time", "text", "bytes", "bytes", "address", "route"}

// String returns the type's name in the manual.
func (t Type) String() string { return typeNames[t] }

// IsNumeric reports whether values are held in Value.Uint.
func (t Type) IsNumeric() bool { return t <= TypeTime }

// IsSigned reports whether Value.Uint holds an int64.
func (t Type) IsSigned() bool { return t >= TypeInt && t <= TypeTime }

func typeOf(f *field.Field) Type {
	switch f.Kind {
	case field.Int:
		return TypeInt
	case field.Bool:
		return TypeBool
	case field.Text:
		return TypeText
	case field.GID, field.IP:
		return TypeAddress
	case field.Path:
		return TypeRoute
	case field.Bytes, field.Struct:
		if f.Parent == ethernetLayout {
			return TypeMAC
		}
		return TypeBytes
	}
	return TypeUint
}

// Value is one value of a field, never masked. Bytes is valid until the next
// value is read from the frame.
type Value struct {
	// Uint of a TypeBytes value says where the bytes lie, so that keys among them
	// can be masked. A third member would keep the struct out of registers.
	Uint  uint64
	Bytes []byte
}

func (v Value) place() (buffer Buffer, offset int) { return Buffer(v.Uint & 1), int(v.Uint >> 1) }

func (v Value) isZero(t Type) bool {
	if t.IsNumeric() {
		return v.Uint == 0
	}
	return ibwire.IsZero(v.Bytes)
}

// Addr returns a value of TypeAddress as it was on the wire.
func (v Value) Addr() netip.Addr {
	addr, _ := netip.AddrFromSlice(v.Bytes)
	return addr
}

func (r region) value() Value { return Value{uint64(r.offset)<<1 | uint64(r.buffer), r.data} }

// valueOf reads element i of a field, which must be present in r.
func (f *Frame) valueOf(r *region, wire *field.Field, i int) Value {
	if wire.Kind.Numeric() {
		v := wire.Uint(r.data, i)
		if wire.Kind == field.Int {
			v = uint64(wire.Int(v))
		}
		return Value{Uint: v}
	}
	v := r.element(wire, i).value()
	switch {
	case wire.Kind == field.Text:
		v.Bytes = text.UntilNUL(v.Bytes)
	case wire.Kind == field.IP && len(v.Bytes) == len(layers.IP{}) && layers.IP(v.Bytes).Addr().Is4():
		v.Bytes = v.Bytes[12:]
	case wire.Parent == field.DirectedRoute:
		count := f.hopCount()
		v.Bytes = v.Bytes[:min(count+1, len(v.Bytes))]
	case wire.Kind == field.Path:
		v.Bytes = v.Bytes[:max(len(bytes.TrimRight(v.Bytes, "\x00")), 1)]
	}
	return v
}

// isPresent reports whether element i can be read. Of bytes and structures the
// start is enough, and text needs only its end.
func isPresent(wire *field.Field, data []byte, i int) bool {
	return wire.Present(data, i) || isPartlyPresent(wire, wire.Bytes(data, i))
}

func isPartlyPresent(wire *field.Field, start []byte) bool {
	if wire.Kind == field.Text {
		return bytes.IndexByte(start, 0) >= 0
	}
	return len(start) > 0 && (wire.Kind == field.Bytes || wire.Kind == field.Struct)
}

// Field is anything that a filter can test and a column can show: a field on
// the wire, a whole header or attribute, or something computed. It is never
// modified, and may be used from several goroutines.
type Field struct {
	Name string
	// Aliases are Wireshark's names for the same field.
	Aliases []string
	// Label heads the field in the tree, and Doc says more where that helps.
	Label, Doc string

	Type Type
	// Bits is the width of an unsigned number on the wire, or else zero.
	Bits int
	Hex  bool
	// Secret marks a key.
	Secret bool
	// AnyCase marks a name or text of our own wording, which equals a value in any letter case.
	AnyCase bool
	// Switch marks a field that stands alone in a filter for "is not zero",
	// where others stand for "is present".
	Switch bool
	// Names lists the values that have names or, with IsFlags, the bits.
	Names   []field.Name
	IsFlags bool

	// Need is the analysis that makes the field complete.
	Need Need
	// Derived says that without that analysis the field has no value at all.
	Derived bool
	// DataOnly marks a field that no MAD has.
	DataOnly bool

	// The values come from the wire, from read or from each of parts.
	wire  *wireSource
	read  func(*Frame) (Value, bool)
	parts []*Field
	// meaning appends a number in words.
	meaning meaning
	// write is set for a column, whose text it appends fit for a terminal.
	write func(*Frame, []byte) []byte
	// words resolves names whose value depends on the frame.
	words *vocabulary
	// nodeEnds are the ends whose node the field identifies.
	nodeEnds []end
}

// Any reports whether test holds for any of the field's values in the frame.
// It tries them in wire order, and allocates nothing.
func (fd *Field) Any(f *Frame, test func(Value) bool) bool {
	if fd.wire != nil {
		return fd.wire.any(f, test)
	}
	if fd.read != nil {
		v, ok := fd.read(f)
		return ok && test(v)
	}
	for _, part := range fd.parts {
		if part.Any(f, test) {
			return true
		}
	}
	return false
}

// Values iterates over the field's values in the frame: none, one, or many in
// a table or an array.
func (fd *Field) Values(f *Frame) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		fd.Any(f, func(v Value) bool { return !yield(v) })
	}
}
