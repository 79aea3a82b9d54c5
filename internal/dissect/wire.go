package dissect

import (
	"slices"

	"github.com/madcap-ib/madcap/internal/field"
)

// wireSource finds the values of some wire fields, or some whole layouts, in a
// frame. It looks only where they can be, so that a test costs a few bit reads.
type wireSource struct {
	zones zone
	// ways is indexed by layout ID.
	ways []way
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
		s.zones |= planOf(layout).zone
	}
	for _, f := range fields {
		s.zones |= planOf(f.Parent).zone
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
	return s
}

func (s *wireSource) any(f *Frame, test func(Value) bool) bool {
	if s.zones&zoneLink != 0 {
		for r := range f.linkHeaders {
			if s.wants(r.layout) && s.within(f, &r, selection{}, test) {
				return true
			}
		}
	}
	if !f.IsMAD() {
		return false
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

func (s *wireSource) wants(layout *field.Layout) bool {
	w := &s.ways[layout.ID]
	return len(w.steps) > 0 || w.whole
}

func (s *wireSource) inPayload(f *Frame, test func(Value) bool) bool {
	var p payload
	if f.findPayload(&p); p.layout == nil || !s.wants(p.layout) {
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
