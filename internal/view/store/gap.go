package store

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/madcap-ib/madcap/internal/analysis/exchange"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/sys/timespec"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/pcapng"
)

// Gap is a time of which a recording has no packets, because it was stopped or
// its files are missing.
type Gap struct {
	timespec.Period
	// Host is where the recording was made, if that is known.
	Host string
	// Frame is the first frame after the gap.
	Frame uint64

	interfaces []int
	// ranUntil is how long all recordings were known to have run when the gap was met.
	ranUntil int64
}

// takeLaneGap first lets the analysis see the silence before the stop.
func (s *Store) takeLaneGap(l *lane, frame uint64) {
	gap := *l.gap
	gap.ranUntil, l.gap = s.allRecordedUntil(), nil
	s.takeGap(gap, frame)
}

// takeGap tells the analysis of a gap that ends before the frame.
func (s *Store) takeGap(gap Gap, frame uint64) {
	gap.Frame = frame
	s.gaps = append(s.gaps, gap)
	if s.analysis != nil {
		s.tickAnalysis(min(gap.ranUntil, gap.Since.UnixNano()))
		s.interruptAnalysis(gap)
	}
}

// gapsBetween returns the gaps that end after the first frame and by the last.
func (s *Store) gapsBetween(first, last uint64) []Gap {
	after := func(frame uint64) int {
		return sort.Search(len(s.gaps), func(i int) bool { return s.gaps[i].Frame > frame })
	}
	return s.gaps[after(first):after(last)]
}

// gapsBetweenLanes returns each long time from the end of all earlier recordings to the
// start of the next. Nothing was awaited then, so the analysis is not told.
func (s *Store) gapsBetweenLanes() (gaps []Gap) {
	lanes := slices.DeleteFunc(slices.Clone(s.lanes), func(l *lane) bool { return l.ending.LastPacket == 0 })
	slices.SortFunc(lanes, func(a, b *lane) int { return cmp.Compare(a.ranFrom, b.ranFrom) })
	var ranUntil int64
	for i, l := range lanes {
		if i > 0 && l.ranFrom-ranUntil > int64(exchange.LongPause) {
			gaps = append(gaps, Gap{Period: timespec.Period{Since: time.Unix(0, ranUntil), Until: time.Unix(0, l.ranFrom)}})
		}
		if ranUntil = max(ranUntil, l.recordedUntil()); l.current != nil && !l.done {
			break // It has not ended.
		}
	}
	return gaps
}

// A copy of several files as one marks each gap in a comment on the next packet
// of that recording, since the ends of the files no longer tell of it.
const (
	gapPrefix = capmeta.Prefix + " stopped="
	gapFormat = gapPrefix + "%s resumed=%s"
)

func (g Gap) comment() []byte {
	return fmt.Appendf(nil, gapFormat, g.Since.UTC().Format(time.RFC3339Nano), g.Until.UTC().Format(time.RFC3339Nano))
}

func isGapComment(comment []byte) bool { return bytes.HasPrefix(comment, []byte(gapPrefix)) }

func (c *copier) noteGaps(frame uint64) {
	if c.last != 0 && len(c.store.gaps) > 0 {
		c.gaps = append(c.gaps, c.store.gapsBetween(c.last, frame)...)
	}
	c.last = frame
}

// takeGapComment returns the mark for the next packet of an interface, or nil. Gaps
// with no packet between them become one.
func (c *copier) takeGapComment(iface int) []byte {
	concerns := func(gap Gap) bool { return slices.Contains(gap.interfaces, iface) }
	first := slices.IndexFunc(c.gaps, concerns)
	if first < 0 {
		return nil
	}
	joined := c.gaps[first]
	for _, gap := range c.gaps[first:] {
		if concerns(gap) {
			joined.Until = gap.Until
		}
	}
	c.gaps = slices.DeleteFunc(c.gaps, concerns)
	return joined.comment()
}

// markGap puts a mark, which may be nil, in the place of any earlier one.
func markGap(p *pcapng.Packet, comment []byte) {
	if slices.ContainsFunc(p.Comments, isGapComment) {
		p.Comments = slices.DeleteFunc(slices.Clone(p.Comments), isGapComment)
	}
	if comment != nil {
		p.Comments = append(slices.Clip(p.Comments), comment)
	}
}

// marksGap looks for a gap's comment, which comes last.
func marksGap(frame *dissect.Frame) bool {
	last := len(frame.Comments) - 1
	return last >= 0 && isGapComment(frame.Comments[last])
}

// noteMarkedGap is told of a frame for which marksGap holds.
func (l *lane) noteMarkedGap(frame *dissect.Frame) {
	comment := frame.Comments[len(frame.Comments)-1]
	var stopped, resumed string
	_, _ = fmt.Sscanf(string(comment), gapFormat, &stopped, &resumed) // What it lacks fails to parse.
	from, fromErr := time.Parse(time.RFC3339Nano, stopped)
	to, toErr := time.Parse(time.RFC3339Nano, resumed)
	if fromErr != nil || toErr != nil || to.Before(from) || len(l.store.gaps) >= mostMarkedGaps {
		return
	}
	// The file may hold other hosts, whose recordings went on.
	l.noteGap(from.UnixNano(), to.UnixNano())
	if host := frame.Origin.Host; l.gap.Host != "" {
		l.gap.Host, l.gap.interfaces = host, nil
		for _, other := range l.current.origins {
			if other.Host == host {
				l.gap.interfaces = append(l.gap.interfaces, other.index)
			}
		}
	}
}

// mostMarkedGaps bounds the memory that comments can take.
const mostMarkedGaps = 1 << 14
