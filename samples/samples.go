// Package samples embeds the recording that "madcap -i demo" replays.
package samples

import (
	"bytes"
	_ "embed"
	"io"
)

//go:embed link-flap.pcap.gz
var demo []byte

// Demo returns a gzip-compressed pcap file in which OpenSM brings up a
// simulated fabric and one link then flaps.
func Demo() io.Reader {
	return bytes.NewReader(demo)
}
