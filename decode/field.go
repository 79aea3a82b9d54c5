package decode

import (
	"iter"
	"slices"

	"github.com/madcap-ib/madcap/internal/dissect"
)

// Field reads one named field from packets. It is safe for concurrent use.
type Field struct{ field *dissect.Field }

// Lookup returns the field with a name that "madview fields" lists, such as
// portinfo.lid, or with Wireshark's name for it. It returns nil for any other
// name, and for the fields that need analysis of several packets.
func Lookup(name string) *Field {
	if f := dissect.Lookup(name); f != nil && !f.Derived {
		return &Field{f}
	}
	return nil
}

// FieldNames returns the names that Lookup knows, in order and without Wireshark's.
func FieldNames() []string {
	return slices.DeleteFunc(slices.Clone(dissect.FieldNames()), func(name string) bool {
		return dissect.IsAlias(name) || dissect.Describe(name).Derived
	})
}

// Value is one value of a field, even of a key.
type Value struct {
	// Uint holds a number or a boolean. Convert it to int64 for a signed number,
	// and for the nanoseconds of a duration or a time.
	Uint uint64
	// Bytes holds anything else. It is valid until the next value is read.
	Bytes []byte
}

// Values iterates over the field's values in a packet: none, one, or many in a
// table or an array.
func (f *Field) Values(p *Packet) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		f.field.Any(&p.frame, func(v dissect.Value) bool {
			if f.field.Type.IsNumeric() {
				return !yield(Value{Uint: v.Uint})
			}
			return !yield(Value{Bytes: v.Bytes})
		})
	}
}

// AppendText appends the field's values as "madview print -e" writes them.
func (f *Field) AppendText(dst []byte, p *Packet) []byte {
	return f.field.AppendValues(dst, &p.frame, p.keys())
}
