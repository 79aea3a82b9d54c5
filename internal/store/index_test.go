package store

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/madcap-ib/madcap/internal/analyze"
	"github.com/madcap-ib/madcap/internal/dissect"
)

const framesBeyondCache = 3 * cachedPages * pageEntries

func fillIndex(x *index) {
	var frame dissect.Frame
	for frame.Number = 1; frame.Number <= framesBeyondCache; frame.Number++ {
		frame.Offset = 100 * int64(frame.Number)
		x.add(&frame, 0)
	}
}

func TestIndexKeepsEvictedAndRevisedEntries(t *testing.T) {
	var x index
	t.Cleanup(func() { _ = x.close() })
	fillIndex(&x)
	for number := uint32(1); number <= framesBeyondCache; number += 1000 {
		x.revise(number, analyze.Revision{ResponseIn: number + 7})
	}
	for number := uint32(1); number <= framesBeyondCache; number++ {
		var wantResponse uint32
		if number%1000 == 1 {
			wantResponse = number + 7
		}
		if got := x.get(number); got.offset != 100*int64(number) || got.facts.ResponseIn != wantResponse {
			t.Fatalf("frame %d: %+v", number, got)
		}
	}
	if x.err != nil || len(x.pages) != cachedPages {
		t.Errorf("error %v with %d pages in memory, want none with %d", x.err, len(x.pages), cachedPages)
	}
}

func TestIndexSaysHowToFixMissingTemporarySpace(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	var x index
	if fillIndex(&x); x.err == nil || !strings.Contains(x.err.Error(), "set TMPDIR") {
		t.Errorf("error %v does not name the fix", x.err)
	}
}
