package store

import (
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/madcap-ib/madcap/internal/analysis/exchange"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
)

// silence is a part of a long pause for which the recording is known to have run.
type silence struct {
	// frame is the first after the pause.
	frame uint64
	until int64
}

// followsLongPause reports whether a timestamp is long after the latest frame.
func (s *Store) followsLongPause(timestamp int64) bool {
	return timestamp-s.status.LastTimestamp > int64(exchange.LongPause)
}

// takeSilence tells the analysis how much of the long pause before a frame was recorded.
func (s *Store) takeSilence(frame uint64, timestamp int64) {
	if until := min(s.allRecordedUntil(), timestamp); s.status.Frames > 0 && until > s.status.LastTimestamp {
		s.silences = append(s.silences, silence{frame, until})
		s.tickAnalysis(until)
	}
}

// silentUntil returns the end of the recorded silence before a frame, or zero.
func (s *Store) silentUntil(frame uint64) int64 {
	if i := sort.Search(len(s.silences), func(i int) bool { return s.silences[i].frame >= frame }); i < len(s.silences) && s.silences[i].frame == frame {
		return s.silences[i].until
	}
	return 0
}

// recordedUntil returns the latest time at which the input says that its recorder
// ran, or zero. Only madcap's statistics tell that, and only from format 2 on:
// before, a conversion gave them its own time.
func (in *input) recordedUntil() int64 {
	if in.packets == nil {
		return 0
	}
	if section := in.packets.Sections()[0]; capmeta.FormatOf(section) < 2 || !strings.HasPrefix(section.Application, "madcap") {
		return 0
	}
	return in.lastStatistics()
}

// startTime returns when the input began to record. A stream does not tell.
func (in *input) startTime() int64 {
	if in.file == nil {
		return math.MinInt64
	}
	return in.file.Start
}

// noteRecorded is told of a time in which a recording ran. An end of zero is unknown.
func (s *Store) noteRecorded(from, until int64) {
	s.ranInWindow = s.ranInWindow || until != 0 && from <= s.until && until >= s.since
}

// noteRecordedBefore is told of a lane's first packet past the window.
func (s *Store) noteRecordedBefore(l *lane, timestamp int64) {
	switch last := l.ending.LastPacket; {
	case l.gap != nil:
		s.noteRecorded(last, l.gap.Since.UnixNano())
		s.noteRecorded(l.gap.Until.UnixNano(), timestamp)
	case last != 0:
		s.noteRecorded(last, timestamp)
	case l.current.file != nil:
		s.noteRecorded(l.current.file.Start, timestamp)
	}
}

// isWindowRecorded tells a window in which the fabric was quiet from one in which no recorder ran.
func (s *Store) isWindowRecorded() bool {
	if s.status.Packets > 0 || s.ranInWindow || s.window.IsZero() {
		return true
	}
	return s.since <= time.Now().UnixNano() && slices.ContainsFunc(s.inputs, func(in *input) bool {
		return in.file != nil && in.file.Start <= s.until && in.file.IsBeingRecorded()
	})
}

// ranBetween reports whether some of a time lies between the packets of one lane, and in none of its gaps.
func (s *Store) ranBetween(since, until int64) bool {
	return slices.ContainsFunc(s.inputs, func(in *input) bool {
		if !in.started {
			return false
		}
		from, to := max(since, in.startTime(), s.status.FirstTimestamp), min(until, in.lane.ending.LastPacket)
		return from <= to && !slices.ContainsFunc(s.gaps, func(gap Gap) bool {
			return gap.Since.UnixNano() <= from && to <= gap.Until.UnixNano() &&
				slices.ContainsFunc(gap.interfaces, func(i int) bool { return slices.Contains(in.lane.interfaces, i) })
		})
	})
}
