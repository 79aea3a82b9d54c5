package store

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

const (
	// pollInterval is how often background work looks for new frames.
	pollInterval = 50 * time.Millisecond
	// quietPeriod is how long a file must rest before it counts as complete.
	quietPeriod = 2 * time.Second
)

// Follow indexes the input in the background. A lone uncompressed file is
// watched for growth until the Store is closed.
func (s *Store) Follow() {
	go func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		defer reportPanic(&s.crash)
		s.startStreams()
		// Without a visitor there is no error.
		_ = s.readToEnd(nil)
		if len(s.inputs) == 1 && s.inputs[0].isPlainFile() {
			s.watch(s.inputs[0])
		}
		s.settle()
	}()
}

// reportPanic turns a bug on a background goroutine into an error. Otherwise it
// would end the program with the terminal in raw mode and the capture unsaved.
func reportPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error, please report it: %v\n%s", cause, debug.Stack())
	}
}

// watch reads whatever is added to a file, until that fails.
func (s *Store) watch(in *input) {
	lastGrowth := in.info.ModTime()
	if lastGrowth.After(time.Now()) {
		lastGrowth = time.Now()
	}
	if s.status.State == Indexing && in.bytesRead > in.info.Size() {
		lastGrowth = time.Now()
	}
	for s.failure() == nil {
		if time.Since(lastGrowth) < quietPeriod {
			s.status.State = Following
		} else if s.status.State != Ended {
			s.settle()
		}
		if !s.unlocked(func() { time.Sleep(pollInterval) }) {
			return
		}
		switch info, err := in.file.Stat(); {
		case err != nil:
			in.stop(err)
		case info.Size() < in.bytesRead:
			in.stop(errors.New("the file has been overwritten; open it again"))
		case info.Size() > in.bytesRead:
			s.status.State = Following
			_ = s.readToEnd(nil)
			lastGrowth = time.Now()
		}
	}
}
