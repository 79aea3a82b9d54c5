package pcapng

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// zstdSkipMagic starts the skippable frame that pzstd writes first.
	zstdSkipMagic = "\x50\x2a\x4d\x18"

	// maxZstdWindow is the most that the zstd program accepts by default.
	maxZstdWindow = 128 << 20
)

// Decompress returns the contents of r, unpacked if they start like gzip or
// zstd data, and reports whether they did. Closing the result frees the
// decompressor and leaves r open.
func Decompress(r io.Reader) (contents io.ReadCloser, compressed bool, err error) {
	head := make([]byte, len(zstdMagic))
	n, err := io.ReadFull(r, head)
	if err != nil && !endOfInput(err) {
		return nil, false, err
	}
	whole := io.MultiReader(bytes.NewReader(head[:n]), r)
	switch magic := string(head[:n]); {
	case strings.HasPrefix(magic, gzipMagic):
		unpacked, err := gzip.NewReader(whole)
		if endOfInput(err) {
			return nil, true, &TruncatedError{}
		} else if err != nil {
			return nil, true, fmt.Errorf("unpacking: %w", err)
		}
		return unpacked, true, nil
	case magic == zstdMagic, magic == zstdSkipMagic:
		unpacked, err := zstd.NewReader(whole, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, true, fmt.Errorf("unpacking: %w", err)
		}
		return unpacked.IOReadCloser(), true, nil
	}
	return io.NopCloser(&rejoined{head[:n], r}), false, nil
}

// rejoined puts sniffed bytes back in front of a reader. Unlike io.MultiReader
// it goes on after io.EOF, which a growing file needs.
type rejoined struct {
	head []byte
	rest io.Reader
}

func (r *rejoined) Read(p []byte) (int, error) {
	if len(r.head) == 0 {
		return r.rest.Read(p)
	}
	n := copy(p, r.head)
	r.head = r.head[n:]
	return n, nil
}

func endOfInput(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
