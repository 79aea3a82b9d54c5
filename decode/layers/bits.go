package layers

import (
	"encoding/binary"
	"fmt"

	"github.com/google/gopacket"
)

var (
	bigEndian    = binary.BigEndian
	littleEndian = binary.LittleEndian
)

// readBits reads a big-endian number that touches at most eight bytes.
func readBits(b []byte, offset, width int) uint64 {
	var v uint64
	end := offset + width
	for _, c := range b[offset/8 : (end+7)/8] {
		v = v<<8 | uint64(c)
	}
	return v >> (-end & 7) & (1<<width - 1)
}

// bitWriter fills zeroed bytes with fields, at offsets in bits. After its first
// error it does nothing.
type bitWriter struct {
	b   []byte
	err error
}

// prepend returns a writer for size new bytes at the front of buf.
func prepend(buf gopacket.SerializeBuffer, size int) bitWriter {
	b, err := buf.PrependBytes(size)
	clear(b)
	return bitWriter{b, err}
}

// extend returns a writer for size new bytes at the end of buf.
func extend(buf gopacket.SerializeBuffer, size int) bitWriter {
	b, err := buf.AppendBytes(size)
	clear(b)
	return bitWriter{b, err}
}

func (w *bitWriter) uint(offset, width int, v uint64, name string) {
	if w.err == nil && v>>width != 0 {
		w.err = fmt.Errorf("%s is %d, which does not fit its %d bits", name, v, width)
	}
	if w.err != nil {
		return
	}
	end := offset + width
	v <<= -end & 7
	for i := (end - 1) / 8; v != 0; i, v = i-1, v>>8 {
		w.b[i] |= byte(v)
	}
}

func (w *bitWriter) bool(offset int, set bool) {
	if w.err == nil && set {
		w.b[offset/8] |= 0x80 >> (offset % 8)
	}
}

func (w *bitWriter) littleEndian(offset, width int, v uint64) {
	for i := 0; w.err == nil && i < width; i += 8 {
		w.b[(offset+i)/8] = byte(v >> i)
	}
}

func (w *bitWriter) bytes(offset int, v []byte) {
	if w.err == nil {
		copy(w.b[offset/8:], v)
	}
}
