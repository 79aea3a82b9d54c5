package dissect

import (
	"encoding/binary"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/wire/field"
)

// zone is a part of a frame in which a layout can occur.
type zone uint8

const (
	zoneLink zone = 1 << iota
	zoneHeader
	zoneAttribute
	zoneContents // trap details and private data
)

// plan holds what is worth working out only once about a layout.
type plan struct {
	// hasComponents says that an SA component mask applies to the layout.
	hasComponents bool
	holdsKeys     bool
	// repeats says that the layout's text is worth remembering.
	repeats bool
	// secondHalf is the field that starts the second half of a long layout, or zero.
	secondHalf int
	// isNumbered says that the attribute modifier numbers the elements of an array.
	isNumbered bool
	fields     []fieldPlan
	// reserved has a one for each bit that no field covers, or is nil.
	reserved []byte
	// decoded has a one for each bit whose meaning is known.
	decoded   []byte
	sensitive []*field.Field
	template  []piece
	// portSelect is the field by which a PM attribute names its port.
	portSelect *field.Field

	treeText, jsonText preparedLayout
}

// fieldPlan is a field with its text prepared.
type fieldPlan struct {
	*field.Field
	notation
	// line starts the field's line in the tree, at the greatest indentation, and
	// key its member in JSON.
	line, key string
	isArray   bool
	// varies marks a field for which stencils leave a gap.
	varies bool
	// isBare marks an unsigned number that is written without any words.
	isBare bool
	// meaning appends a number in words, or is nil.
	meaning meaning
	// merged marks a Struct whose fields can join those of its parent in JSON.
	merged bool
}

// zones is indexed by layout ID.
var zones = sync.OnceValue(func() []zone {
	all := slices.Repeat([]zone{zoneContents}, len(allLayouts))
	var mark func(*field.Layout, zone)
	mark = func(layout *field.Layout, z zone) {
		if all[layout.ID]&z != 0 {
			return
		}
		all[layout.ID] = all[layout.ID]&^zoneContents | z
		for _, f := range layout.Fields {
			if f.Kind == field.Struct {
				mark(f.Layout, z)
			}
		}
	}
	for _, layout := range slices.Concat(linkLayouts[:], extendedLayouts[:]) {
		mark(layout, zoneLink)
	}
	for class := range 256 {
		for _, part := range field.ClassOf(layers.Class(class)).Headers {
			mark(part.Layout, zoneHeader)
		}
	}
	for _, attribute := range field.Attributes() {
		for _, layout := range attribute.Layouts {
			mark(layout, zoneAttribute)
		}
	}
	return all
})

func zoneOf(layout *field.Layout) zone { return zones()[layout.ID] }

// plans is indexed by layout ID. Each is made on first use, as a capture needs few.
var plans = make([]atomic.Pointer[plan], len(allLayouts))

func planOf(layout *field.Layout) *plan {
	if p := plans[layout.ID].Load(); p != nil {
		return p
	}
	return addPlan(layout)
}

func addPlan(layout *field.Layout) *plan {
	plans[layout.ID].CompareAndSwap(nil, newPlan(layout))
	return plans[layout.ID].Load()
}

func newPlan(layout *field.Layout) *plan {
	p := &plan{fields: make([]fieldPlan, len(layout.Fields)), reserved: reservedBits(layout)}
	p.holdsKeys, p.repeats, p.decoded = holdsKeys(layout), repeats(layout), decodedMask(layout)
	for i, f := range layout.Fields {
		p.hasComponents, p.isNumbered = p.hasComponents || f.Mask != 0, p.isNumbered || f.First != nil
		if isSensitive(f) {
			p.sensitive = append(p.sensitive, f)
		}
		if layout.Size >= len(smpData{}) && f.Offset == 8*(layout.Size/2) {
			p.secondHalf = i
		}
		if f.Label == "PortSelect" {
			p.portSelect = f
		}
		isTwin := func(other *field.Field) bool { return other != f && other.Layout == f.Layout }
		p.fields[i] = fieldPlan{
			Field: f, notation: notationOf(f), line: spaces + f.Label + ": ", isArray: f.IsArray(), varies: varies(f), key: `"` + f.Name + `":`,
			meaning: meaningOf(f), isBare: typeOf(f) == TypeUint && meaningOf(f) == nil && f.Names == nil && !f.Secret && !f.Counter,
			merged: f.Kind == field.Struct && !f.IsArray() && !slices.ContainsFunc(layout.Fields, isTwin),
		}
	}
	p.template = p.parseTemplate(layout, templates[layout])
	return p
}

// meaning appends a number of a frame in words.
type meaning func(dst []byte, f *Frame, v uint64) []byte

func meaningOf(wire *field.Field) meaning {
	switch {
	case wire.Name == "mad.attr":
		return func(dst []byte, f *Frame, _ uint64) []byte { return f.appendAttribute(dst) }
	case wire.Name == "mad.status":
		return func(dst []byte, f *Frame, _ uint64) []byte { return f.Status().AppendDescription(dst, f.Class()) }
	case wire.Parent == field.LinearForwardingTable:
		return func(dst []byte, _ *Frame, v uint64) []byte { return appendNoRoute(dst, v) }
	case wire.Parent == field.PKeyTable:
		return func(dst []byte, _ *Frame, v uint64) []byte { return appendMembership(dst, v) }
	case wire.Format != nil:
		return func(dst []byte, _ *Frame, v uint64) []byte { return wire.Format(dst, v) }
	}
	return nil
}

func notationOf(f *field.Field) notation {
	n := notation{valueType: typeOf(f), secret: f.Secret}
	if isHex(f) {
		n.hexBits = f.Width
	}
	return n
}

func reservedBits(layout *field.Layout) []byte {
	var reserved []byte
	for start, end := range gaps(layout) {
		if reserved == nil {
			reserved = make([]byte, layout.Size)
		}
		setBits(reserved, start, end)
	}
	return reserved
}

// gaps yields the bounds, in bits, of each run that no field covers.
func gaps(layout *field.Layout) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		end := 0
		for _, f := range layout.Fields {
			if end < f.Offset && !yield(end, f.Offset) {
				return
			}
			end = max(end, f.Bit(f.Count))
		}
		if end < 8*layout.Size {
			yield(end, 8*layout.Size)
		}
	}
}

// usesReserved reports whether data has any reserved bit set.
func (p *plan) usesReserved(data []byte) bool {
	reserved := p.reserved[:min(len(p.reserved), len(data))]
	for ; len(reserved) >= 8; reserved, data = reserved[8:], data[8:] {
		if binary.NativeEndian.Uint64(reserved)&binary.NativeEndian.Uint64(data) != 0 {
			return true
		}
	}
	for i, bits := range reserved {
		if bits&data[i] != 0 {
			return true
		}
	}
	return false
}
