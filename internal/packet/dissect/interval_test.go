package dissect_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/analysistest"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/field"
)

func TestIntervalsSelectByTheValuesOfTheirFields(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var fields []*dissect.Field
	for _, wire := range field.Fields() {
		if fd := dissect.Lookup(wire.Name); fd.Type.IsNumeric() && !fd.Type.IsSigned() {
			fields = append(fields, fd)
		}
	}
	outcomes := map[bool]int{}
	check := func(f *dissect.Frame) {
		present := slices.DeleteFunc(slices.Clone(fields), func(fd *dissect.Field) bool { return !fd.Any(f, func(dissect.Value) bool { return true }) })
		for range 10 {
			var intervals []dissect.Interval
			want := true
			for range 1 + random.IntN(3) {
				from := [][]*dissect.Field{fields, present}[min(random.IntN(8), 1)]
				in, near := dissect.Interval{Field: from[random.IntN(len(from))]}, uint64(0)
				for v := range in.Field.Values(f) {
					near = v.Uint
				}
				ends := []uint64{0, near - 1, near, near, near + 1, 1 << 40, math.MaxUint64}
				a, b := ends[random.IntN(len(ends))], ends[random.IntN(len(ends))]
				in.Low, in.High = min(a, b), max(a, b)
				want = want && in.Field.Any(f, func(v dissect.Value) bool { return in.Low <= v.Uint && v.Uint <= in.High })
				intervals = append(intervals, in)
			}
			if outcomes[want]++; dissect.InAllIntervals(intervals...)(f) != want {
				t.Fatalf("%s: want %v for %v, which start with %s", info(f), want, intervals, intervals[0].Field.Name)
			}
		}
	}
	for _, m := range append(randomMADs(random), analysistest.Directed(layers.AttrPortInfo, 7, 1).Response(2).PortInfo(7, 1, 4)) {
		send(check, m, cut(m, 100), m.With(0, layers.BaseVersionOmniPath))
	}
	if min(outcomes[true], outcomes[false]) < 1000 {
		t.Errorf("the outcomes are lopsided: %v", outcomes)
	}
}
