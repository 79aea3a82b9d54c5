package samples

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/madcap-ib/madcap/pcapng"
)

// contents counts what a capture holds.
type contents struct{ Packets, WithDirection, FromOpenSM, TimeOuts int }

func count(t *testing.T, capture io.Reader) (c contents) {
	t.Helper()
	plain, _, err := pcapng.Decompress(capture)
	if err != nil {
		t.Fatal(err)
	}
	defer plain.Close()
	reader, err := pcapng.NewReader(plain)
	for p := new(pcapng.Packet); err == nil; {
		if err = reader.Next(p); err != nil {
			break
		}
		c.Packets++
		if p.Direction != pcapng.DirectionUnknown {
			c.WithDirection++
		}
		for _, comment := range p.Comments {
			c.FromOpenSM += strings.Count(string(comment), `comm="opensm"`)
			c.TimeOuts += strings.Count(string(comment), "event=timeout")
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return c
}

func TestDemoIsACapture(t *testing.T) {
	if count(t, Demo()).Packets == 0 {
		t.Error("the demo is empty")
	}
}

// Format 1 opens for good, so this file must never be recorded again.
func TestFormat1SampleOpensWhole(t *testing.T) {
	file, err := os.Open("silent-host.pcapng.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if diff := cmp.Diff(contents{Packets: 869, WithDirection: 869, FromOpenSM: 366, TimeOuts: 5}, count(t, file)); diff != "" {
		t.Error(diff)
	}
}
