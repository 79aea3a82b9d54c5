package dissect

import (
	"encoding/binary"
	"slices"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// wireSource finds the values of some wire fields, or some whole layouts, in a
// frame. It looks only where they can be, so that a test costs a few bit reads.
type wireSource struct {
	zones zone
	// ways is indexed by layout ID.
	ways []way
	// shortcuts is indexed by class, and serves whole InfiniBand MADs.
	shortcuts [256]shortcut
}

// way lists what is wanted from one layout.
type way struct {
	whole bool
	steps []step
}

// step is a field that is wanted, or that may have something wanted inside.
type step struct {
	*field.Field
	wanted bool
}

func newWireSource(fields []*field.Field, layouts []*field.Layout) *wireSource {
	s := &wireSource{ways: make([]way, len(allLayouts))}
	for _, layout := range layouts {
		s.ways[layout.ID].whole = true
		s.zones |= zoneOf(layout)
	}
	for _, f := range fields {
		s.zones |= zoneOf(f.Parent)
	}
	done := make([]bool, len(allLayouts))
	var leadsThere func(*field.Layout) bool
	leadsThere = func(layout *field.Layout) bool {
		w := &s.ways[layout.ID]
		if !done[layout.ID] {
			done[layout.ID] = true
			for _, f := range layout.Fields {
				wanted := slices.Contains(fields, f)
				if wanted || f.Kind == field.Struct && leadsThere(f.Layout) || holdsLayouts(f) && s.zones&zoneContents != 0 {
					w.steps = append(w.steps, step{f, wanted})
				}
			}
		}
		return w.whole || len(w.steps) > 0
	}
	for _, layout := range allLayouts {
		leadsThere(layout)
	}
	s.findShortcuts()
	return s
}

// shortcut spares a search where a class has the value in one fixed place, or nowhere.
type shortcut struct {
	isUsable bool
	// The value is the eight bytes from at on, shifted right and masked. The mask
	// is zero where the class never has it.
	at, shift uint8
	mask      uint64
	// The value is there when the attribute ID, under attributeMask, is attribute.
	attribute, attributeMask layers.AttributeID
}

func (s *wireSource) findShortcuts() {
	if s.zones&(zoneLink|zoneContents) != 0 {
		return
	}
	for i := range s.shortcuts {
		class := field.ClassOf(layers.Class(i))
		s.shortcuts[i].isUsable = !mayLackRMPPHeader(layers.Class(i))
		for _, part := range class.Headers {
			s.notePlace(&s.shortcuts[i], part, true)
		}
	}
	for _, attribute := range field.Attributes() {
		class, c := field.ClassOf(attribute.Class), &s.shortcuts[attribute.Class]
		offset, _ := class.Data(attribute)
		for _, layout := range attribute.Layouts {
			if s.notePlace(c, field.Part{Layout: layout, Offset: offset}, !class.RMPP && len(attribute.Layouts) == 1) {
				c.attribute, c.attributeMask = attribute.ID, 0xffff
			}
		}
	}
	if s.zones&zoneAttribute != 0 {
		s.shortcuts[layers.ClassDirectedSMP] = s.shortcuts[layers.ClassSMP]
		s.shortcuts[layers.ClassDirectedSMP].isUsable = s.shortcuts[layers.ClassSMP].isUsable && s.zones == zoneAttribute
	}
}

// notePlace records where a part has what is wanted, and reports whether it has
// any. A second place, or anything but one plain number, spoils the shortcut.
func (s *wireSource) notePlace(c *shortcut, part field.Part, isFixed bool) bool {
	if !s.wants(part.Layout) {
		return false
	}
	w := &s.ways[part.Layout.ID]
	if w.whole || len(w.steps) > 1 || c.mask != 0 || !isFixed || !isPlainNumber(w.steps[0].Field) || w.steps[0].IsArray() {
		c.isUsable = false
		return true
	}
	wire := w.steps[0].Field
	bit := 8*part.Offset + wire.Offset
	at := min(bit/8, MADSize-8)
	c.at, c.shift, c.mask = uint8(at), uint8(8*at+64-bit-wire.Width), wire.Max()
	return true
}

// isPlainNumber reports whether field.Bits alone reads the field's values.
func isPlainNumber(f *field.Field) bool {
	return f.Kind.Numeric() && f.Kind != field.Int && !f.LittleEndian
}

// allowsShortcuts reports whether the frame is a whole InfiniBand MAD.
func (f *Frame) allowsShortcuts() bool {
	return f.Captured == MADSize && f.MAD[ibwire.BaseVersionAt] != layers.BaseVersionOmniPath
}

func (c *shortcut) finds(mad *[MADSize]byte) bool {
	return c.mask != 0 && layers.AttributeID(binary.BigEndian.Uint16(mad[ibwire.AttributeAt:]))&c.attributeMask == c.attribute
}

func (c *shortcut) read(mad *[MADSize]byte) uint64 {
	return binary.BigEndian.Uint64(mad[min(c.at, MADSize-8):]) >> (c.shift & 63) & c.mask
}

func (s *wireSource) any(f *Frame, test func(Value) bool) bool {
	if f.allowsShortcuts() {
		if c := &s.shortcuts[f.Class()]; c.isUsable {
			return c.finds(f.MAD) && test(Value{Uint: c.read(f.MAD)})
		}
	}
	return s.search(f, test)
}

func (s *wireSource) search(f *Frame, test func(Value) bool) bool {
	if s.zones&zoneLink != 0 {
		for i, at := range f.Offsets.ofLinkHeaders() {
			if at == Absent || !s.wants(linkLayouts[i]) {
				continue
			}
			if r := f.frameRegion().part(linkLayouts[i], at); s.within(f, &r, selection{}, test) {
				return true
			}
		}
	}
	if !f.IsMAD() {
		return s.zones&zoneLink != 0 && f.IsData() && s.inExtendedHeaders(f, test)
	}
	if s.zones&zoneHeader != 0 {
		for _, part := range f.madHeaders() {
			if !s.wants(part.Layout) {
				continue
			}
			if r := f.madRegion().part(part.Layout, part.Offset); s.within(f, &r, selection{}, test) {
				return true
			}
		}
	}
	return s.zones&(zoneAttribute|zoneContents) != 0 && s.inPayload(f, test)
}

func (s *wireSource) inExtendedHeaders(f *Frame, test func(Value) bool) bool {
	for r := range f.extendedHeaders {
		if s.wants(r.layout) && s.within(f, &r, selection{}, test) {
			return true
		}
	}
	return false
}

func (s *wireSource) wants(layout *field.Layout) bool {
	w := &s.ways[layout.ID]
	return len(w.steps) > 0 || w.whole
}

func (s *wireSource) inPayload(f *Frame, test func(Value) bool) bool {
	if a := f.attribute(); a == nil || !slices.ContainsFunc(a.Layouts, s.wants) {
		return false
	}
	var p payload
	if f.findPayload(&p); !s.wants(p.layout) {
		return false
	}
	if p.form == formTable {
		for i := range p.records() {
			if r := p.record(i); s.within(f, &r, selection{}, test) {
				return true
			}
		}
	}
	return p.form == formSingle && s.within(f, &p.region, p.selection, test)
}

func (s *wireSource) within(f *Frame, r *region, selected selection, test func(Value) bool) bool {
	w := &s.ways[r.layout.ID]
	if w.whole && len(r.data) > 0 && test(r.part(r.layout, 0).value()) {
		return true
	}
	for _, step := range w.steps {
		for i := 0; i < step.Count && isPresent(step.Field, r.data, i); i++ {
			switch {
			case !selected.includes(step.Field, r.data, i):
			case step.wanted:
				if test(f.valueOf(r, step.Field, i)) {
					return true
				}
			case s.inside(f, r, step.Field, i, selected, test):
				return true
			}
		}
	}
	return false
}

func (s *wireSource) inside(f *Frame, r *region, holder *field.Field, i int, selected selection, test func(Value) bool) bool {
	if holder.Kind == field.Struct {
		element := r.element(holder, i)
		return s.within(f, &element, selected.inside(holder), test)
	}
	var room contents
	for j := range f.contents(&room, *r, holder) {
		if s.within(f, &room[j], selection{}, test) {
			return true
		}
	}
	return false
}
