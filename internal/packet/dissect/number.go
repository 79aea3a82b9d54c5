package dissect

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// Numbers are most of all output. These functions work out eight digits at once
// in a register and store them together, several times faster than strconv.

const (
	hexDigits = "0123456789abcdef"
	eachByte  = 0x0101010101010101
	zeroChars = '0' * eachByte
)

// decimalDigits spreads v, below 1e8, over eight bytes, first digit lowest.
func decimalDigits(v uint64) uint64 {
	fours := v/10000 | v%10000<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := high | (fours-100*high)<<16
	high = pairs * 103 >> 10 & 0x000f000f000f000f
	return high | (pairs-10*high)<<8
}

// appendChars appends the last n of the eight characters in word, first lowest.
func appendChars(dst []byte, word uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word>>(8*(8-n)&63))[:len(dst)+n]
}

func appendUint(dst []byte, v uint64) []byte {
	switch {
	case v <= math.MaxUint8:
		return appendUint8(dst, uint8(v))
	case v >= 1e8:
		return strconv.AppendUint(dst, v, 10)
	}
	digits := decimalDigits(v)
	return appendChars(dst, digits+zeroChars, 8-bits.TrailingZeros64(digits)/8)
}

// byteTexts has, for each byte, its digits, first lowest, then a comma, and in the top byte the number of digits.
var byteTexts = func() (texts [256]uint64) {
	for v := range texts {
		var text [8]byte
		text[7] = byte(len(append(strconv.AppendInt(text[:0], int64(v), 10), ',')) - 1)
		texts[v] = binary.LittleEndian.Uint64(text[:])
	}
	return texts
}()

func appendUint8(dst []byte, v uint8) []byte {
	return binary.LittleEndian.AppendUint32(dst, uint32(byteTexts[v]))[:len(dst)+int(byteTexts[v]>>56)]
}

// appendRoute appends the port numbers of a route, with commas between them.
func appendRoute(dst, ports []byte) []byte {
	if len(ports) == 0 {
		return dst
	}
	for _, port := range ports {
		text := byteTexts[port]
		dst = binary.LittleEndian.AppendUint32(dst, uint32(text))[:len(dst)+int(text>>56)+len(",")]
	}
	return dst[:len(dst)-len(",")]
}

// appendNumber appends some words and then v in decimal.
func appendNumber(dst []byte, before string, v uint64) []byte {
	return appendUint(append(dst, before...), v)
}

// appendPadded appends v with spaces in front, to a width of at most eight.
func appendPadded(dst []byte, v uint64, width int) []byte {
	if v >= 1e8 {
		return appendUint(dst, v)
	}
	digits := decimalDigits(v)
	// The bits below the first digit, of which the last is always shown.
	leading := bits.TrailingZeros64(digits|1<<56) &^ 7
	toSpaces := uint64(('0'-' ')*eachByte) &^ (math.MaxUint64 << (leading & 63))
	return appendChars(dst, digits+zeroChars-toSpaces, max(width, 8-leading>>3))
}

// appendFraction appends a point and v in six or nine digits.
func appendFraction(dst []byte, v uint32, digits int) []byte {
	if dst = append(dst, '.'); digits > 8 {
		dst, v, digits = append(dst, '0'+byte(v/1e8)), v%1e8, 8
	}
	return appendChars(dst, decimalDigits(uint64(v))+zeroChars, digits)
}

// appendHex appends v with as many digits as a field of that width has.
func appendHex(dst []byte, v uint64, width int) []byte {
	dst = append(dst, '0', 'x')
	if width == 64 {
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, hexChars(uint32(v>>32))), hexChars(uint32(v)))
	}
	return appendHexDigits(dst, v, (width+3)/4)
}

func appendHexDigits(dst []byte, v uint64, atLeast int) []byte {
	n := max(atLeast, (bits.Len64(v)+3)/4, 1)
	if n > 8 {
		dst, n = appendChars(dst, hexChars(uint32(v>>32)), n-8), 8
	}
	return appendChars(dst, hexChars(uint32(v)), n)
}

// hexChars returns the eight hexadecimal characters of v, first lowest.
func hexChars(v uint32) uint64 {
	nibbles := uint64(v)
	nibbles = (nibbles | nibbles<<16) & 0x0000ffff0000ffff
	nibbles = (nibbles | nibbles<<8) & 0x00ff00ff00ff00ff
	nibbles = (nibbles | nibbles<<4) & (0xf * eachByte)
	isLetter := (nibbles + 6*eachByte) >> 4 & eachByte
	return bits.ReverseBytes64(nibbles + zeroChars + isLetter*('a'-'0'-10))
}
