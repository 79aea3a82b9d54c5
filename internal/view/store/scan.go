package store

import (
	"cmp"
	"context"
	"time"

	"github.com/madcap-ib/madcap/internal/analysis/exchange"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/sys/timespec"
	"github.com/madcap-ib/madcap/pcapng"
)

// Visitor receives each frame of a scan, MAD or not. The frame is reused, and
// the visitor must not call the Store.
type Visitor func(*dissect.Frame) error

// Analyze reads all input for the sake of the analysis. With an index, Scan may
// follow.
func (s *Store) Analyze() error {
	s.lockForPass()
	defer s.unlockForPass()
	if s.indexed() {
		s.passes = 2
	}
	return s.firstPass(nil)
}

// Scan passes every frame of the window to visit in order, after a first pass
// if the frames need lookahead. It stops at visit's first error and returns it.
//
// An input that fails part of the way does not stop a scan, since its earlier
// frames are worth having: check Status afterwards.
func (s *Store) Scan(visit Visitor) error {
	if !s.indexed() {
		s.lockForPass()
		defer s.unlockForPass()
		return s.firstPass(visit)
	}
	if err := s.Analyze(); err != nil {
		return err
	}
	return s.NewReader().Each(context.Background(), 1, Last, visit)
}

// Borrower uses the Data of frames that are lent for a while after their visit.
type Borrower interface {
	// GiveBack has release called once no frame visited so far is in use. Any
	// goroutine may make the calls, in order.
	GiveBack(release func())
}

// ScanLending is Scan, which lends frames where that saves b a copy.
func (s *Store) ScanLending(b Borrower, visit Visitor) error {
	if !s.indexed() {
		s.borrower = b
	}
	return s.Scan(visit)
}

// firstPass reads, analyses and indexes the input, unless that has been done.
func (s *Store) firstPass(visit Visitor) error {
	if s.settled == 0 {
		if err := s.readToEnd(visit); err != nil {
			return err
		}
		s.settle()
	}
	if err := s.failure(); err != nil && s.numbered == 0 {
		return err
	}
	return cmp.Or(s.index.err, s.checkNodes())
}

func (s *Store) readToEnd(visit Visitor) error {
	frame := new(dissect.Frame)
	for s.index.err == nil {
		l := s.merge.next(&frame.Packet)
		if l == nil {
			break
		}
		if err := s.readOn(l, frame, visit); err != nil {
			return err
		}
	}
	return nil
}

// readOn deals with the packet that l has put in frame and, if there is no other
// lane, with those that wait in its buffer.
func (s *Store) readOn(l *lane, frame *dissect.Frame, visit Visitor) (err error) {
	in, isOnly := l.current, l == s.merge.only()
	if frame.IsLent = s.borrower != nil && in.ahead != nil; frame.IsLent {
		in.ahead.Left = s.borrower.GiveBack
	}
	for more := true; more && err == nil; {
		// A lone input keeps the numbers that Wireshark gives it.
		if s.numbered++; len(s.inputs) == 1 {
			s.numbered = uint64(frame.Packet.Number)
		}
		frame.Locate(in.origin(frame.Interface).label(frame, s.numbered))
		if !s.admit(frame, l) {
			return nil
		}
		l.noteTime(frame.Timestamp)
		inWindow := s.take(frame)
		if s.indexed() {
			s.index.add(frame, in.id, inWindow)
		}
		if visit != nil && inWindow {
			err = visit(frame)
		}
		switch {
		case err != nil || !isOnly:
			more = false
		case inWindow:
			more, err = s.readSteadily(l, frame, visit)
		default:
			more = in.clock.NextBuffered(&frame.Packet)
		}
	}
	return err
}

// readSteadily is readOn for nearly every packet: one that follows another of the
// window, in order and after no unusual pause. It reports whether it left one in frame.
//
//go:noinline
func (s *Store) readSteadily(l *lane, frame *dissect.Frame, visit Visitor) (more bool, err error) {
	in, longestPause := l.current, uint64(min(l.ending.LongestPause, int64(exchange.LongPause)))
	for in.clock.NextBuffered(&frame.Packet) {
		timestamp, status := frame.Timestamp, &s.status
		if uint64(timestamp-status.LastTimestamp) > longestPause || timestamp > s.until ||
			uint(frame.Interface) >= uint(len(in.origins)) || marksGap(frame) {
			return true, nil
		}
		s.numbered++
		frame.Previous, status.Frames = status.LastTimestamp, s.numbered
		status.LastTimestamp, l.ending.LastPacket = timestamp, timestamp
		frame.Locate(in.origins[frame.Interface].label(frame, s.numbered))
		s.countInWindow(frame)
		if s.observe(frame); s.indexed() {
			s.index.add(frame, in.id, true)
		}
		if visit != nil {
			if err := visit(frame); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

// admit deals with what comes before the frame that l has just given. It refuses
// one that is past the window.
func (s *Store) admit(frame *dissect.Frame, l *lane) bool {
	in := l.current
	if in.firstFrame == 0 {
		s.beginInput(l, frame.Timestamp)
	}
	if marksGap(frame) {
		l.noteMarkedGap(frame)
	}
	if frame.Timestamp > s.until {
		s.passWindow(l, frame.Timestamp)
		return false
	}
	if s.noteStep(frame.Number, frame.Timestamp); l.gap != nil {
		s.takeLaneGap(l, frame.Number)
		l.ending.LastPacket = frame.Timestamp
	} else if s.followsLongPause(frame.Timestamp) {
		s.takeSilence(frame.Number, frame.Timestamp)
	}
	if in.snapshot != nil {
		s.restoreSnapshot(in)
	}
	return true
}

func (s *Store) beginInput(l *lane, timestamp int64) {
	if s.windowAwaitsPacket {
		s.windowAwaitsPacket = false
		first := time.Unix(0, timestamp)
		period, _ := s.options.Window.Resolve(timespec.Period{Since: first, Until: first}, time.Now()) // Ends without a date are in order.
		s.setWindow(period)
	}
	l.begin(timestamp)
	l.current.firstFrame = s.numbered
}

// passWindow is told of a packet that is later than the window.
func (s *Store) passWindow(l *lane, timestamp int64) {
	if s.firstLate == 0 {
		s.firstLate = timestamp
	}
	if !l.passed {
		s.noteRecordedBefore(l, timestamp)
	}
	// If the window ends in a gap, the silence before its end proves nothing.
	switch {
	case l.gap != nil && l.gap.Since.UnixNano() <= s.until:
		s.takeLaneGap(l, s.numbered)
	case l.passed:
	case s.followsLongPause(timestamp):
		l.ranUntil = l.recordedUntil()
	default:
		l.ranUntil = s.until
	}
	l.gap, l.passed = nil, true
	l.noteLate(time.Duration(timestamp - s.until))
}

// label gives a packet just read the store's numbers, and returns the link type for Locate.
func (o *origin) label(frame *dissect.Frame, number uint64) pcapng.LinkType {
	frame.Number, frame.Origin, frame.Interface = number, &o.Interface, o.index
	return o.LinkType
}

// take counts and analyses a new frame, and reports whether it is in the window.
func (s *Store) take(frame *dissect.Frame) (inWindow bool) {
	status := &s.status
	if status.Frames == 0 {
		status.FirstTimestamp, status.LastTimestamp = frame.Timestamp, frame.Timestamp
	}
	frame.Start, frame.Previous = status.FirstTimestamp, status.LastTimestamp
	status.Frames, status.LastTimestamp = frame.Number, frame.Timestamp
	if inWindow = frame.Timestamp >= s.since; inWindow {
		if status.Packets == 0 {
			s.enterWindow(frame)
		}
		s.earliestInWindow = min(s.earliestInWindow, frame.Timestamp)
		s.countInWindow(frame)
	}
	s.observe(frame)
	return inWindow
}

func (s *Store) countInWindow(frame *dissect.Frame) {
	s.latestInWindow = max(s.latestInWindow, frame.Timestamp)
	if s.status.Packets++; frame.IsMAD() {
		s.status.MADs++
	}
}

func (s *Store) observe(frame *dissect.Frame) {
	if s.taken++; s.analysis == nil {
		s.transfers.Observe(frame)
	} else if s.options.OnlyAnalyze == nil || s.options.OnlyAnalyze(frame) {
		s.analysis.Observe(frame)
	}
}

// settle ends the analysis, as there is no more input for now.
func (s *Store) settle() {
	s.status.State = Ended
	s.settled++
	if s.analysis != nil && s.crash == nil && !s.isClosed() {
		s.finishAnalysis()
	}
}
