package pcapng_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/madcap-ib/madcap/pcapng"
)

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

func zstdPacked(data []byte) []byte { return zstd.EncodeTo(nil, data) }

func readPacked(packed []byte) (packets []pcapng.Packet, compressed bool, err error) {
	contents, compressed, err := pcapng.Decompress(bytes.NewReader(packed))
	if err != nil {
		return nil, compressed, err
	}
	defer contents.Close()
	_, packets, err = readAll(io.LimitReader(contents, 1<<20))
	return packets, compressed, err
}

func TestDecompress(t *testing.T) {
	if packets, compressed, err := readPacked(mixedFile()); len(packets) != 4 || compressed || err != nil {
		t.Errorf("plain: %d packets, compressed %v, %v", len(packets), compressed, err)
	}
	if _, _, err := readPacked(nil); !errors.Is(err, pcapng.ErrEmpty) {
		t.Errorf("empty input: %v", err)
	}
	for name, pack := range map[string]func([]byte) []byte{"gzip": gzipped, "zstd": zstdPacked} {
		member := pack(mixedFile())
		two := slices.Concat(member, member)
		if packets, compressed, err := readPacked(two); len(packets) != 8 || !compressed || err != nil {
			t.Errorf("%s: %d packets, compressed %v, %v", name, len(packets), compressed, err)
		}
		for cut := 4; cut < len(two); cut++ {
			packets, _, err := readPacked(two[:cut])
			// A cut inside the next member's magic number passes for a clean end.
			atBoundary := cut >= len(member) && cut < len(member)+4
			if !errors.As(err, new(*pcapng.TruncatedError)) && (err != nil || !atBoundary) || cut >= len(member) && len(packets) < 4 {
				t.Errorf("%s cut at %d of %d: %d packets, %v", name, cut, len(two), len(packets), err)
			}
		}
	}
}

func FuzzDecompress(f *testing.F) {
	f.Add(gzipped(mixedFile()))
	f.Add(zstdPacked(classicFile()))
	f.Fuzz(func(t *testing.T, input []byte) {
		packets, compressed, _ := readPacked(input)
		if _, plain, _ := readAll(bytes.NewReader(input)); !compressed && len(plain) != len(packets) {
			t.Fatalf("sniffing turned %d packets into %d", len(plain), len(packets))
		}
	})
}
