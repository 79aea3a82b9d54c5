package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
)

// troubledRuns returns three runs of a recorder, each of many batches, with losses,
// comments, pauses and steps back in time.
func troubledRuns(t *testing.T) []byte {
	t.Helper()
	var file []byte
	for run, name := range []string{"a", "b", "c"} {
		packets, shift := samplePackets(t, "bringup.pcap.gz"), time.Duration(run)*24*time.Hour
		for i := range packets {
			p := &packets[i]
			if i%3 > 0 {
				p.Comments = [][]byte{fmt.Append(nil, "remark ", i), []byte("another")}
			}
			switch i % 400 {
			case 100:
				p.Drops = 3
			case 200:
				shift += time.Duration(i) * time.Second
			case 300:
				shift -= 5 * time.Second
			}
			p.Timestamp += int64(shift)
		}
		section := capmeta.Recording{Run: name, Part: 1, Start: packets[0].Timestamp}.Section("madcap test")
		file = append(file, slices.Concat(part{section: section, port: ibdumpPort, packets: packets}.writes(t)...)...)
	}
	return file
}

func TestEditingAsideWritesTheSameFile(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	s := analyzed(t, always, fileWith(t, troubledRuns(t)))
	if examined := s.Examined(); examined.Drops == 0 || len(examined.Gaps) < 2 {
		t.Fatalf("the capture lacks trouble: %+v", examined)
	}
	for what, keep := range map[string]func(*dissect.Frame) bool{"all": nil, "some": func(f *dissect.Frame) bool { return f.Number%7 > 2 }} {
		var files [2]bytes.Buffer
		for i := range files {
			var comments [][]byte
			_, err := s.WritePcapng(t.Context(), &files[i], Copy{Keep: keep, EditAside: i == 1, EditFrame: func(f *dissect.Frame) {
				comments = append(append(comments[:0], f.AppendSummary(f.AppendSource(nil))), f.Comments...)
				f.Comments, f.Data = comments, append(f.Data, 0xee)
			}})
			check(t, err)
		}
		if !bytes.Contains(files[0].Bytes(), []byte("GetResp(PortInfo)")) || !bytes.Equal(files[0].Bytes(), files[1].Bytes()) {
			t.Errorf("%s: the files differ, with %d and %d bytes", what, files[0].Len(), files[1].Len())
		}
	}
}

func TestAnEditorKeepsItsCommentsToItself(t *testing.T) {
	own := [][]byte{[]byte("mine"), []byte("mine too")}
	_, err := analyzed(t, always, fileWith(t, troubledRuns(t))).WritePcapng(t.Context(), io.Discard, Copy{EditFrame: func(f *dissect.Frame) { f.Comments = own }})
	if check(t, err); string(own[0]) != "mine" {
		t.Errorf("the editor's comment became %q", own[0])
	}
}

func TestEditingAsideStopsAtAFailedWrite(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	s, failure := analyzed(t, always, fileWith(t, troubledRuns(t))), errors.New("no space left")
	for _, room := range []int{0, 300 << 10, 1 << 20} {
		full := writerFunc(func(p []byte) (int, error) {
			if room -= len(p); room < 0 {
				return 0, failure
			}
			return len(p), nil
		})
		if _, err := s.WritePcapng(t.Context(), full, Copy{EditAside: true}); !errors.Is(err, failure) {
			t.Errorf("got %v", err)
		}
	}
}
