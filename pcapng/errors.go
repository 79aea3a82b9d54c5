package pcapng

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// ErrEmpty is returned for input without a single byte.
var ErrEmpty = errors.New("the file is empty")

// TruncatedError reports input that ends inside a record. Everything before
// Offset has been read. It matches [io.ErrUnexpectedEOF].
type TruncatedError struct {
	// Offset is where the incomplete record starts in the uncompressed file.
	Offset int64
}

func (e *TruncatedError) Error() string {
	return fmt.Sprintf("the file is cut off in the record at offset %d", e.Offset)
}

// Unwrap returns [io.ErrUnexpectedEOF].
func (e *TruncatedError) Unwrap() error { return io.ErrUnexpectedEOF }

// FormatError reports input that is not a capture, or is a damaged one.
type FormatError struct {
	// Offset is where the faulty record starts in the uncompressed file.
	Offset int64
	Reason string
}

func (e *FormatError) Error() string {
	if e.Offset == 0 {
		return e.Reason
	}
	return fmt.Sprintf("the file is damaged at offset %d: %s", e.Offset, e.Reason)
}

func damaged(offset int64, format string, args ...any) error {
	return &FormatError{Offset: offset, Reason: fmt.Sprintf(format, args...)}
}

const (
	adviceUnpack  = "; unpack it first"
	adviceConvert = "; convert it with editcap -F pcapng"
)

// foreignFormats are files that get mistaken for captures.
var foreignFormats = []struct {
	offset      int
	magic, what string
}{
	{0, gzipMagic, "gzip data" + adviceUnpack},
	{0, zstdMagic, "zstd data" + adviceUnpack},
	{0, "\xfd7zXZ\x00", "xz data" + adviceUnpack},
	{0, "BZh", "bzip2 data" + adviceUnpack},
	{0, "\x04\x22\x4d\x18", "lz4 data" + adviceUnpack},
	{0, "PK\x03\x04", "a zip archive" + adviceUnpack},
	{0, "7z\xbc\xaf", "a 7-Zip archive" + adviceUnpack},
	{257, "ustar", "a tar archive" + adviceUnpack},
	{0, "snoop\x00\x00\x00", "a Solaris snoop capture" + adviceConvert},
	{0, "GMBU", "a Network Monitor capture" + adviceConvert},
	{0, "\x34\xcd\xb2\xa1", "a modified pcap file" + adviceConvert},
	{0, "\x7fELF", "an ELF program"},
	{0, "%PDF", "a PDF document"},
	{0, "\x89PNG", "a PNG image"},
	{0, "version https://git-lfs", "a Git LFS pointer; run git lfs pull"},
	{8, "\x15\x04", "a bare ERF capture" + adviceConvert},
}

// notACapture says what a file that starts with head is instead.
func notACapture(head []byte) error {
	return damaged(0, "not a pcap or pcapng file: %s", identify(head))
}

func identify(head []byte) string {
	for _, format := range foreignFormats {
		if len(head) > format.offset && bytes.HasPrefix(head[format.offset:], []byte(format.magic)) {
			return "it is " + format.what
		}
	}
	if isText(head[:min(len(head), 256)]) {
		return "it is text"
	}
	return fmt.Sprintf("it starts with % x", head[:min(len(head), 8)])
}

func isText(head []byte) bool {
	for utf8.FullRune(head) {
		r, size := utf8.DecodeRune(head)
		if r == utf8.RuneError || r < ' ' && r != '\t' && r != '\n' && r != '\r' {
			return false
		}
		head = head[size:]
	}
	return true
}
