package dissect

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/madcap-ib/madcap/internal/wire/field"
)

// recentTexts remembers text that a frame's reader has written. Headers,
// attributes and names come again and again, and copying their text costs a
// tenth of writing it.
type recentTexts struct {
	ofBytes    [512]recentText
	operations [128]operation
	// names is indexed by the low bits of a NodeID.
	names    [2048]recentName
	stencils [512]stencil
	// key and values are those of the frame whose stencil was last asked for.
	key    stencilKey
	values gapValues
}

func (f *Frame) memory() *recentTexts {
	if f.recent == nil {
		f.recent = new(recentTexts)
	}
	return f.recent
}

// recentText is the text that some bytes gave in one style.
type recentText struct {
	style      textStyle
	data, text []byte
}

// textStyle is all but the bytes that decides a remembered text.
type textStyle struct {
	layout *field.Layout
	// modifier numbers the elements of a table, or in JSON is the first field. depth is that of a tree, or inJSON.
	modifier uint32
	depth    int8
	keys     Keys
}

const inJSON = -1

const hashMultiplier = 0x9e3779b97f4a7c15

var recentSeed = maphash.MakeSeed()

// recall returns the place for the text of some bytes, and whether it holds it.
func (f *Frame) recall(style textStyle, data []byte) (*recentText, bool) {
	places := &f.memory().ofBytes
	place := &places[(maphash.Bytes(recentSeed, data)+uint64(style.modifier)+uint64(style.depth))%uint64(len(places))]
	return place, place.style == style && bytes.Equal(place.data, data)
}

func (r *recentText) keep(style textStyle, data, text []byte) {
	r.style, r.data, r.text = style, append(r.data[:0], data...), append(r.text[:0], text...)
}

// repeats reports whether the text of a layout is worth remembering, and depends only on its bytes and style.
func repeats(layout *field.Layout) bool {
	return !slices.ContainsFunc(layout.Fields, func(f *field.Field) bool { return !isPlainNumber(f) || varies(f) })
}
