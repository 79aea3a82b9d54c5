package dissect

import (
	"hash/maphash"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// stencil is the tree or the JSON of a frame, with gaps for all that changes from
// one frame to the next. Frames with the same key share it, so most of their text
// is only copied. It is cut by the code that writes any other frame.
type stencil struct {
	key stencilKey
	// text is all but the gaps, of which the first done bytes lead to some gap.
	text []byte
	done int
	gaps []gap
}

// stencilKey is all that decides the text of a stencil.
type stencilKey struct {
	// headers is the record up to the MAD's data, without the values that get gaps.
	headers [usualMAD + ibwire.DataAt]byte
	stencilStyle
	direction                               uint8
	flags                                   FactFlags
	hasComments, hasConnection, wasAnalysed bool
	// known has a bit for each of the frame's facts that is not zero.
	known  uint16
	length int
	origin string
}

// stencilStyle tells the kinds of output apart.
type stencilStyle struct {
	palette *Palette
	keys    Keys
	isJSON  bool
}

// varies knows the header fields that stencils leave a gap for.
func varies(f *field.Field) bool {
	switch f.Name {
	case "erf.timestamp", "lrh.dlid", "lrh.slid", "bth.psn", "mad.tid", "mad.modifier":
		return true
	}
	return f.Parent == field.DirectedRoute
}

// isCustomary reports whether a field for which varies holds has the value that it
// has all through a sweep, or in all made-up headers. That needs no gap.
func isCustomary(f *field.Field, header []byte) bool {
	switch f.Name {
	case "lrh.dlid", "lrh.slid":
		return f.Uint(header, 0) == uint64(layers.PermissiveLID)
	case "bth.psn":
		return f.Uint(header, 0) == 0
	}
	return false
}

// clearVarying gives one value to each field that gets a gap, and zeroes the data of a class with short headers.
func (k *stencilKey) clearVarying(dataOffset int) {
	const dlidAt, slidAt, psnAt = usualLRH + 2, usualLRH + 6, usualBTH + 9
	h := &k.headers
	*(*[8]byte)(h[:]), *(*[8]byte)(h[usualMAD+ibwire.TIDAt:]) = [8]byte{}, [8]byte{}
	*(*[4]byte)(h[usualMAD+ibwire.ModifierAt:]) = [4]byte{}
	for _, lid := range [...]*[2]byte{(*[2]byte)(h[dlidAt:]), (*[2]byte)(h[slidAt:])} {
		if *lid != [2]byte{0xff, 0xff} {
			*lid = [2]byte{}
		}
	}
	if psn := (*[3]byte)(h[psnAt:]); *psn != [3]byte{} {
		*psn = [3]byte{1}
	}
	if dataOffset < ibwire.DataAt {
		clear(h[usualMAD+dataOffset:])
	}
}

// variesIn reports whether a computed field may differ among the frames with f's stencilKey.
func (fd *shownField) variesIn(f *Frame) bool {
	switch fd.Name {
	case "frame.len", "frame.interface", "frame.direction", "frame.drops", "mad.class_name", "mad.method_name", "mad.attr_name",
		"mad.status_text", "mad.malformed", "mad.truncated", "mad.layout_assumed", "mad.retry", "mad.unanswered", "mad.duplicate":
		return false
	case "portinfo.link":
		return f.reportsLink()
	case "sa.record_count":
		return f.isTable()
	}
	return true
}

// stencil returns the frame's stencil, or nil if the frame is out of the ordinary.
// Unless isCut, the stencil is empty and the caller must cut it.
func (f *Frame) stencil(style stencilStyle) (s *stencil, isCut bool) {
	if !f.isUsual || f.Drops != 0 || f.retries() != 0 || f.Problem() != WellFormed {
		return nil, false
	}
	dataOffset := field.ClassOf(f.Class()).DataOffset
	if dataOffset > ibwire.DataAt {
		return nil, false
	}
	memory := f.memory()
	k := &memory.key
	k.headers, k.stencilStyle = [len(k.headers)]byte(f.Data), style
	k.clearVarying(dataOffset)
	k.direction, k.flags, k.length, k.origin = uint8(f.Direction), f.Facts.Flags, max(f.Length, len(f.Data)), f.Origin.Name
	k.known = memory.values.gather(f)
	k.hasComments, k.hasConnection, k.wasAnalysed = len(f.Comments) > 0, f.hasConnection(), f.wasAnalysed()
	hash := maphash.Bytes(recentSeed, k.headers[:]) + uint64(f.Interface)*2 + uint64(k.direction) + uint64(k.known)*hashMultiplier>>32
	if style.isJSON {
		hash = ^hash
	}
	if s = &memory.stencils[hash%uint64(len(memory.stencils))]; s.key == *k {
		return s, true
	}
	s.key, s.text, s.done, s.gaps = *k, s.text[:0], 0, s.gaps[:0]
	return s, false
}

// leave adds a gap at the end of the text so far.
func (s *stencil) leave(text []byte, g gap) {
	g.lead, s.done = text[s.done:], len(text)
	g.shortLead = newShortText(g.lead)
	s.gaps = append(s.gaps, g)
}

// fill appends the stencil with the values of the frame that it was just returned for.
func (s *stencil) fill(dst []byte, f *Frame) []byte {
	gaps := s.gaps
	for i := range gaps {
		g := &gaps[i]
		if len(g.lead) <= longestShortText {
			dst = g.shortLead.appendTo(dst)
		} else {
			dst = append(dst, g.lead...)
		}
		dst = g.fill(g, f, dst)
	}
	return append(dst, s.text[s.done:]...)
}
