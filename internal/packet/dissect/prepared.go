package dissect

import (
	"strings"
	"sync"

	"github.com/madcap-ib/madcap/internal/wire/field"
)

// Most fields are a few bits wide or zero, so their text is made once and then
// only copied. It comes from the same code that writes any other value.

// preparedField is a plain number's text in one format.
type preparedField struct {
	// texts is indexed by value. It is empty for a field that is not a plain number.
	texts         []string
	offset, width int
}

// appendPrepared appends the text of one of a field's values.
type appendPrepared func([]byte, *fieldPlan, Value) []byte

// preparedLayout has a preparedField for each field of a layout, made on first use.
type preparedLayout struct {
	once   sync.Once
	fields []preparedField
}

func (p *preparedLayout) get(of *plan, write appendPrepared) []preparedField {
	p.once.Do(func() {
		p.fields = make([]preparedField, len(of.fields))
		for i := range of.fields {
			p.fields[i] = prepare(&of.fields[i], write)
		}
	})
	return p.fields
}

func prepare(wire *fieldPlan, write appendPrepared) preparedField {
	p := preparedField{offset: wire.Offset, width: wire.Width}
	if !isPlainNumber(wire.Field) {
		return p
	}
	const widestTabled = 8
	p.texts = make([]string, 1)
	if wire.Width <= widestTabled && !wire.Secret {
		p.texts = make([]string, 1<<wire.Width)
	}
	var text []byte
	var all strings.Builder
	for v := range p.texts {
		text = write(text[:0], wire, Value{Uint: uint64(v)})
		if v == 0 {
			const longerNumber = 2
			all.Grow(len(p.texts) * (len(text) + longerNumber))
		}
		all.Write(text)
		p.texts[v] = all.String()[all.Len()-len(text):]
	}
	return p
}

// read returns element i, which must be present. Loading bytes past the end of
// data does no harm, and keeps field.Bits on its fast path.
func (p *preparedField) read(data []byte, i int) uint64 {
	return field.Bits(data[:cap(data)], p.offset+i*p.width, p.width)
}

// treeLine appends a whole line at the greatest indentation, or for an array's
// element the end of one. It appends nothing where the text depends on the frame.
func treeLine(line []byte, wire *fieldPlan, v Value) []byte {
	if wire.Name == "mad.attr" || wire.Name == "mad.status" || wire.Parent == field.MulticastForwardingTable {
		return line
	}
	if !wire.IsArray() {
		line = append(line, wire.line...)
	}
	return append((*Frame)(nil).appendDescribed(line, wire, v, MaskKeys), '\n')
}

// jsonMember appends a key and its value, or for an array's element only the value.
func jsonMember(dst []byte, wire *fieldPlan, v Value) []byte {
	w := jsonWriter{dst: dst}
	if !wire.IsArray() {
		w.dst = append(w.dst, wire.key...)
	}
	w.writeValue(wire.notation, v)
	return w.dst
}
