// Package samples embeds the recording that "madcap -i demo" replays.
package samples

import (
	"bytes"
	_ "embed"
	"io"
)

//go:embed link-flap.pcap.gz
var demo []byte

// Demo returns a capture that package pcapng reads, through its Decompress.
// Nothing more is promised: what it holds, its format and its compression may change.
func Demo() io.Reader {
	return bytes.NewReader(demo)
}
