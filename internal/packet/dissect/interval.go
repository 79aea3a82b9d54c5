package dissect

import (
	"encoding/binary"
	"slices"

	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// Interval is the commonest test in a filter: that a numeric field has a value from Low to High.
type Interval struct {
	Field     *Field
	Low, High uint64
}

// wordTest is an Interval, or the choice of an attribute, for eight bytes of a MAD.
// Its numbers are shifted to where the value lies in them.
type wordTest struct {
	at              uint8
	mask, low, size uint64
}

func (w *wordTest) passes(mad *[MADSize]byte) bool {
	return binary.BigEndian.Uint64(mad[min(w.at, MADSize-8):])&w.mask-w.low <= w.size
}

// InAllIntervals returns a fast test that every Interval holds.
// It is not inlined, as the compiler would then inline nothing in its closures.
//
//go:noinline
func InAllIntervals(intervals ...Interval) func(*Frame) bool {
	tests := make([]func(Value) bool, len(intervals))
	for i, in := range intervals {
		tests[i] = func(v Value) bool { return v.Uint-in.Low <= in.High-in.Low }
	}
	search := func(f *Frame) bool {
		for i, in := range intervals {
			if !in.Field.Any(f, tests[i]) {
				return false
			}
		}
		return true
	}
	byClass := new([256][]wordTest)
	var words []wordTest
	for class := range byClass {
		if words = appendWordTests(words[:0], intervals, class); class > 0 && slices.Equal(words, byClass[class-1]) {
			byClass[class] = byClass[class-1]
		} else {
			byClass[class] = slices.Clone(words)
		}
	}
	return func(f *Frame) bool {
		if !f.allowsShortcuts() || len(byClass[f.Class()]) == 0 {
			return search(f)
		}
		words := byClass[f.Class()]
		for i := range words {
			if !words[i].passes(f.MAD) {
				return false
			}
		}
		return true
	}
}

// appendWordTests appends nothing if some Interval has no shortcut in the class.
func appendWordTests(words []wordTest, intervals []Interval, class int) []wordTest {
	add := func(at, shift uint8, mask, low, high uint64) {
		w := wordTest{at, mask << shift, low << shift, (min(high, mask) - low) << shift}
		if mask == 0 || low > mask {
			w = wordTest{low: 1} // No MAD passes this.
		}
		if !slices.Contains(words, w) {
			words = append(words, w)
		}
	}
	for _, in := range intervals {
		if in.Field.wire == nil || !in.Field.wire.shortcuts[class].isUsable || in.Low > in.High {
			return words[:0]
		}
		c := &in.Field.wire.shortcuts[class]
		if c.attributeMask != 0 {
			add(ibwire.AttributeAt, 64-16, uint64(c.attributeMask), uint64(c.attribute), uint64(c.attribute))
		}
		add(c.at, c.shift, c.mask, in.Low, in.High)
	}
	return words
}
