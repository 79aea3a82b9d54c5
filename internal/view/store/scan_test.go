package store

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
)

// A reader that gives single bytes leaves no packet waiting, and so none for readSteadily.
func TestBufferedPacketsGiveWhatSingleOnesDo(t *testing.T) {
	type outcome struct {
		Frames          []seen
		Previous, Start []int64
		Result          result
		Counts          [3]int
		Last            int64
		Steps           []uint64
	}
	scan := func(r io.Reader) (o outcome) {
		s, err := Open(Options{Inputs: []Input{{Name: "pipe", Reader: r}}, Need: dissect.NeedHistory, Diagnose: true, Statistics: true, Events: true})
		check(t, err)
		defer s.Close()
		check(t, s.Scan(func(frame *dissect.Frame) error {
			o.Frames, o.Previous, o.Start = append(o.Frames, see(frame)), append(o.Previous, frame.Previous), append(o.Start, frame.Start)
			return nil
		}))
		status := s.Status()
		o.Result, o.Counts, o.Last = resultOf(s), [...]int{int(status.Frames), status.Packets, status.MADs}, status.LastTimestamp
		o.Steps = s.steps
		return o
	}
	file := troubledRuns(t)
	want, got := scan(iotest.OneByteReader(bytes.NewReader(file))), scan(bytes.NewReader(file))
	if len(want.Frames) != 3*bringUpFrames || len(want.Steps) == 0 {
		t.Fatalf("%d frames, with steps at %v", len(want.Frames), want.Steps)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
