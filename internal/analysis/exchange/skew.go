package exchange

import (
	"cmp"
	"slices"
	"time"
)

const (
	// maxSkew is how much later another machine's sighting of a MAD is recognised.
	maxSkew = 2 * time.Hour
	// maxTransit is the longest time on the wire of an exchange that compares two clocks.
	maxTransit = 100 * time.Millisecond
	// skewTolerance is the least change of an offset that is followed.
	skewTolerance = 100 * time.Microsecond
	// noticeableSkew is the least change that OnSkew tells of.
	noticeableSkew = 10 * time.Millisecond
)

// clockGroup holds the machines whose clocks have been compared, directly or through others.
type clockGroup struct {
	members []*machine
	// earliest is the least lead of a member, unless isStale.
	earliest time.Duration
	isStale  bool
}

// comparison is how a machine's clock relates to the others of its group.
type comparison struct {
	group *clockGroup
	// offset is how far its timestamps are ahead of a clock that the group has in common.
	offset time.Duration
	// samples counts the exchanges that it was compared by, and frames cites the
	// two responses of the one that set offset.
	samples uint64
	frames  [2]uint64
}

// lead returns the difference between a frame's time on the timeline and on the group's clock.
func (m *machine) lead() time.Duration { return m.offset - time.Duration(m.base) }

// delay returns how much later on the timeline a machine sees an event than the
// earliest of its group. It is zero unless frames were merged by skewed timestamps.
func (m *machine) delay() time.Duration {
	if len(m.group.members) == 1 {
		return 0
	}
	return m.group.delayOf(m)
}

func (g *clockGroup) delayOf(m *machine) time.Duration {
	if g.isStale {
		g.earliest, g.isStale = m.lead(), false
		for _, other := range g.members {
			g.earliest = min(g.earliest, other.lead())
		}
	}
	if delay := m.lead() - g.earliest; delay > maxJitter {
		return delay
	}
	return 0
}

// Disorder returns by how much two machines' times for one event may differ.
func (a *Analyzer) Disorder() time.Duration { return a.disorder }

func (a *Analyzer) measureDisorder() {
	a.disorder = 0
	for _, m := range a.vantages.machines {
		a.disorder = max(a.disorder, m.delay())
	}
}

// view is an exchange as one machine saw it.
type view struct {
	machine *machine
	// middle is the timestamp halfway from the request to the response in frame.
	middle  int64
	latency time.Duration
	frame   uint64
}

// compareClocks takes two views of one exchange. As in NTP, their middles are the
// same instant, give or take half the time on the wire.
func (a *Analyzer) compareClocks(first, second view) {
	transit := (first.latency - second.latency).Abs()
	if first.machine == second.machine || transit > maxTransit {
		return
	}
	// The machine that was compared more often is taken to be right.
	if first.machine.samples < second.machine.samples {
		first, second = second, first
	}
	known, other, margin := first.machine, second.machine, transit/2+skewTolerance
	known.samples, other.samples = known.samples+1, other.samples+1
	change := known.offset + time.Duration(second.middle-first.middle) - other.offset
	switch {
	case known.group != other.group:
		join(known.group, other.group, change)
	case change.Abs() > margin:
		other.offset, other.group.isStale = other.offset+change, true
	default:
		change = 0
	}
	if change.Abs() >= noticeableSkew {
		other.frames = [...]uint64{first.frame, second.frame}
		known.frames = cmp.Or(known.frames, other.frames)
		for _, call := range a.onSkew {
			call()
		}
	}
	a.align(known, other, margin)
}

// join makes one group of two, with the offsets of the second changed.
func join(into, from *clockGroup, change time.Duration) {
	if len(from.members) > len(into.members) {
		into, from, change = from, into, -change
	}
	for _, m := range from.members {
		m.group, m.offset = into, m.offset+change
	}
	into.members, into.isStale = append(into.members, from.members...), true
}

// align moves forwards the one of two machines that is a little behind the other on the timeline.
func (a *Analyzer) align(behind, ahead *machine, margin time.Duration) {
	if behind.lead() > ahead.lead() {
		behind, ahead = ahead, behind
	}
	if lag := ahead.lead() - behind.lead(); lag > 2*margin && lag <= maxJitter {
		a.clock.skip(behind, lag)
	}
}

// Skew is the difference between the clocks of two capturing machines.
type Skew struct {
	// Machine's clock is Ahead of Reference's. Each is a host's name, or else an interface's.
	Machine, Reference string
	Ahead              time.Duration
	// Frames are the two sightings of a response that shows it.
	Frames [2]uint64
}

// OnSkew has a function called whenever Skews has changed.
func (a *Analyzer) OnSkew(call func()) { a.onSkew = append(a.onSkew, call) }

// Skews compares the clocks of the machines that saw the two ends of an exchange.
// The reference is the one with the median clock, or of two the one that captured first.
func (a *Analyzer) Skews() (skews []Skew) {
	references := map[*clockGroup]*machine{}
	for _, m := range a.vantages.machines {
		if references[m.group] == nil {
			references[m.group] = m.group.median()
		}
		if reference := references[m.group]; reference != m {
			skews = append(skews, Skew{m.name, reference.name, m.offset - reference.offset, cmp.Or(m.frames, reference.frames)})
		}
	}
	return skews
}

func (g *clockGroup) median() *machine {
	sorted := slices.SortedFunc(slices.Values(g.members), func(a, b *machine) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.index, b.index))
	})
	low, high := sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
	if high.index < low.index {
		return high
	}
	return low
}
