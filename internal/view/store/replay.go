package store

import (
	"context"
	"slices"
	"sort"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/sys/timespec"
)

// Replay analyses the frames read so far again, for a period within the window.
// The result has the findings, events and statistics of that period and the
// fabric as it was at its end, with the same frame numbers. It holds no frames
// and need not be closed. Its node IDs are its own: go by GUID. Replay needs an
// index. It starts from a snapshot shortly before the period, so for the state at
// one moment it is quickest with both ends set to it.
func (s *Store) Replay(ctx context.Context, period timespec.Period) (*Store, error) {
	s.mutex.Lock()
	replayed := s.newReplay(s.options, period)
	s.mutex.Unlock()
	first, last := s.replayStart(replayed, replayed.window), s.Status().Frames
	if !period.Until.IsZero() {
		// Some frames after the end tell whether recording went on, and cover disorder.
		end := first
		if ranges := s.FramesIn(timespec.Period{Until: period.Until.Add(jitter)}); len(ranges) > 0 {
			end = max(end, ranges[len(ranges)-1].Last+1)
		}
		last = min(last, end)
	}
	err := s.replay(ctx, replayed, first, last)
	if s.mutex.Lock(); replayed.firstLate == 0 {
		replayed.recordedUntil = s.allRecordedUntil()
	}
	s.mutex.Unlock()
	replayed.settle()
	return replayed, err
}

func (s *Store) newReplay(options Options, period timespec.Period) *Store {
	options.Need, options.Progress, options.BeforeWait, options.OnEvent = dissect.NeedHistory, nil, nil, nil
	replayed := newStore(options)
	if period.Since.Before(s.window.Since) {
		period.Since = s.window.Since
	}
	if period.Until.IsZero() {
		period.Until = s.window.Until
	}
	replayed.setWindow(period)
	replayed.ranInWindow = s.ranBetween(replayed.since, replayed.until)
	replayed.known, replayed.interfaces = s.known, slices.Clone(s.interfaces)
	for host := range s.hosts {
		replayed.hosts[host] = true
	}
	replayed.startAnalysis()
	return replayed
}

// replayStart returns the first frame of the latest file that starts by the
// period's run-up and stands alone, if there is only one recording.
func (s *Store) replayStart(replayed *Store, period timespec.Period) uint64 {
	from, latest := period.Since.UnixNano()-runUp, uint64(Last)
	if ranges := s.FramesIn(period); len(ranges) > 0 {
		latest = ranges[0].First
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if period.Since.IsZero() || slices.ContainsFunc(s.inputs, func(in *input) bool { return in.lane != s.inputs[0].lane }) {
		return 1
	}
	for _, in := range slices.Backward(s.inputs) {
		usable := in.file != nil && in.hasSnapshot && in.firstFrame != 0 && in.firstFrame <= latest && in.file.Start <= from
		if usable {
			s.unlocked(func() { usable = replayed.hasUsableSnapshot(in.file) })
		}
		if usable {
			return in.firstFrame
		}
	}
	return 1
}

// replay feeds another store the frames from first to last, with the gaps and
// snapshots that came between them.
func (s *Store) replay(ctx context.Context, replayed *Store, first, last uint64) error {
	s.mutex.Lock()
	start := sort.Search(len(s.restored), func(i int) bool { return s.restored[i].before >= first })
	snapshots := slices.Clone(s.restored[start:])
	if i := slices.IndexFunc(s.inputs, func(in *input) bool { return in.firstFrame == first }); first > 1 && i >= 0 {
		snapshots = slices.Insert(snapshots, 0, restoredSnapshot{file: s.inputs[i].file, before: first})
	}
	s.mutex.Unlock()
	restore := func(before uint64) {
		for ; len(snapshots) > 0 && snapshots[0].before <= before; snapshots = snapshots[1:] {
			replayed.restoreAgain(snapshots[0])
		}
	}
	restore(first)
	if last == 0 {
		return nil
	}
	previous, left := first, false
	return s.NewReader().each(ctx, first, last, func(uint64) bool { return true }, func(frame *dissect.Frame) error {
		gaps := s.gapsBetween(previous, frame.Number)
		for _, gap := range gaps {
			if gap.Since.UnixNano() <= replayed.until {
				replayed.takeGap(gap, gap.Frame)
			}
		}
		if replayed.firstLate == 0 {
			replayed.tickAnalysis(s.silentUntil(frame.Number))
		}
		if previous = frame.Number; frame.Timestamp > replayed.until {
			replayed.passInReplay(frame.Timestamp, len(gaps) == 0 && len(s.merge.byPlace) == 1)
			left = left || frame.Timestamp-replayed.until > int64(jitter)
			return nil
		}
		if left {
			left = false
			replayed.returnToWindow()
		}
		restore(frame.Number)
		frame.Facts, frame.Reassembled = dissect.Facts{}, nil
		replayed.take(frame)
		return nil
	})
}

// passInReplay is told of a frame past the window, and whether the only recording ran up to it.
func (s *Store) passInReplay(timestamp int64, unbroken bool) {
	if s.firstLate != 0 {
		return
	}
	if s.firstLate = timestamp; unbroken && !s.followsLongPause(timestamp) {
		s.recordedUntil = s.until
	}
}
