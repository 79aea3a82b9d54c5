package layers

import (
	"bytes"
	"math/bits"
)

// appendHex appends v after 0x, padded with zeros to at least so many digits.
func appendHex(dst []byte, v uint64, digits int) []byte {
	dst = append(dst, "0x"...)
	digits = max(digits, (bits.Len64(v)+3)/4)
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		dst = append(dst, "0123456789abcdef"[v>>shift&0xf])
	}
	return dst
}

// appendFlags appends the names of v's bits, then any other bits in hexadecimal.
func appendFlags(dst []byte, v uint64, names []string) []byte {
	if v == 0 {
		return append(dst, "none"...)
	}
	var unnamed uint64
	for ; v != 0; v &= v - 1 {
		if bit := bits.TrailingZeros64(v); bit < len(names) && names[bit] != "" {
			dst = append(append(dst, names[bit]...), '|')
		} else {
			unnamed |= 1 << bit
		}
	}
	if unnamed != 0 {
		return appendHex(dst, unnamed, 1)
	}
	return dst[:len(dst)-1]
}

// untilNUL returns the text of a padded string.
func untilNUL(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
