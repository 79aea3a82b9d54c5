package dissect

import (
	"strconv"
	"time"

	"github.com/madcap-ib/madcap/internal/sys/text"
)

// appendSeconds appends nanoseconds as seconds.
func appendSeconds(dst []byte, nanoseconds int64) []byte {
	size := uint64(nanoseconds)
	if nanoseconds < 0 {
		dst, size = append(dst, '-'), -size
	}
	return appendFraction(appendUint(dst, size/1e9), uint32(size%1e9), 9)
}

// appendMicroseconds is like appendSeconds with six decimals, and with the whole
// seconds padded to a width.
func appendMicroseconds(dst []byte, nanoseconds int64, width int) []byte {
	if nanoseconds < 0 {
		const decimals = len(".123456789")
		var room [24]byte
		seconds := appendSeconds(room[:0], nanoseconds)
		dst = append(dst, spaces[:max(width+decimals-len(seconds), 0)]...)
		return append(dst, seconds[:len(seconds)-3]...)
	}
	microseconds := uint64(nanoseconds) / 1e3
	return appendFraction(appendPadded(dst, microseconds/1e6, width), uint32(microseconds%1e6), 6)
}

// FormatDuration is AppendDuration for a latency in a table. A longer stretch of
// time is for timespec.FormatLength.
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return "0 s"
	}
	return string(AppendDuration(nil, d))
}

// AppendDuration appends d in a unit that suits it, such as 26 µs or 1.5 s.
func AppendDuration(dst []byte, d time.Duration) []byte {
	size := uint64(d)
	if d < 0 {
		dst, size = append(dst, '-'), -size
	}
	var tenths uint64
	var unit string
	switch {
	case size < 1e3:
		return append(appendUint(dst, size), " ns"...)
	case size < 1e6:
		tenths, unit = size/1e2, " µs"
	case size < 1e9:
		tenths, unit = size/1e5, " ms"
	default:
		tenths, unit = size/1e8, " s"
	}
	if dst = appendUint(dst, tenths/10); tenths < 100 {
		dst = append(dst, '.', '0'+byte(tenths%10))
	}
	return append(dst, unit...)
}

// formattedSecond is a time in RFC 3339 form, up to its seconds.
type formattedSecond struct {
	unix int64
	text []byte
}

// appendUTC appends a time in RFC 3339 form, with all nine decimals.
func (s *formattedSecond) appendUTC(dst []byte, nanoseconds int64) []byte {
	t := time.Unix(0, nanoseconds)
	if t.Unix() != s.unix || s.text == nil {
		s.unix, s.text = t.Unix(), t.UTC().AppendFormat(s.text[:0], "2006-01-02T15:04:05")
	}
	return append(appendFraction(append(dst, s.text...), uint32(t.Nanosecond()), 9), 'Z')
}

func appendMAC(dst, address []byte) []byte {
	for i, b := range address {
		if i > 0 {
			dst = append(dst, ':')
		}
		dst = append(dst, hexDigits[b>>4], hexDigits[b&0xf])
	}
	return dst
}

// notation is what it takes to write a value, whichever sort of field it is from.
type notation struct {
	valueType Type
	// hexBits is the width of a number written in hexadecimal, or else zero.
	hexBits int
	secret  bool
}

func (fd *Field) notation() notation {
	n := notation{valueType: fd.Type, secret: fd.Secret}
	if fd.Hex {
		n.hexBits = fd.Bits
	}
	return n
}

func (n notation) masks(v Value, keys Keys) bool {
	return n.secret && keys == MaskKeys && !v.isZero(n.valueType)
}

// appendPlain appends a value for programs to read: a number is never a name.
func (f *Frame) appendPlain(dst []byte, n notation, v Value, keys Keys) []byte {
	if n.masks(v, keys) {
		return append(dst, maskedValue...)
	}
	switch n.valueType {
	case TypeInt:
		return strconv.AppendInt(dst, int64(v.Uint), 10)
	case TypeDuration:
		return appendSeconds(dst, int64(v.Uint))
	case TypeTime:
		return f.second.appendUTC(dst, int64(v.Uint))
	case TypeText:
		return text.AppendTerminal(dst, v.Bytes)
	case TypeBytes:
		return f.appendMaskedBytes(dst, v, keys)
	case TypeMAC:
		return appendMAC(dst, v.Bytes)
	case TypeAddress:
		return v.Addr().AppendTo(dst)
	case TypeRoute:
		return appendRoute(dst, v.Bytes)
	}
	return n.appendUnsigned(dst, v.Uint)
}

func (n notation) appendUnsigned(dst []byte, v uint64) []byte {
	if n.hexBits > 0 {
		return appendHex(dst, v, n.hexBits)
	}
	return appendUint(dst, v)
}

// AppendValues appends the field's values in the frame, separated by commas and
// fit for a terminal. Numbers are decimal or 0x hexadecimal, never names.
func (fd *Field) AppendValues(dst []byte, f *Frame, keys Keys) []byte {
	n, first := fd.notation(), true
	if fd.read != nil && fd.write == nil {
		if v, ok := fd.read(f); ok {
			return f.appendPlain(dst, n, v, keys)
		}
		return dst
	}
	for v := range fd.Values(f) {
		if !first {
			dst = append(dst, ',')
		}
		first = false
		if fd.write != nil {
			dst = append(dst, v.Bytes...)
		} else {
			dst = f.appendPlain(dst, n, v, keys)
		}
	}
	return dst
}

// AppendWords is like AppendValues for people: values go by their names.
func (fd *Field) AppendWords(dst []byte, f *Frame, keys Keys) []byte {
	if fd.meaning == nil && fd.Names == nil {
		return fd.AppendValues(dst, f, keys)
	}
	first := true
	for v := range fd.Values(f) {
		if !first {
			dst = append(dst, ',')
		}
		dst, first = fd.appendMeaning(dst, f, v, keys), false
	}
	return dst
}

func (fd *Field) appendMeaning(dst []byte, f *Frame, v Value, keys Keys) []byte {
	if fd.meaning != nil && !fd.Secret {
		if words := fd.meaning(dst, f, v.Uint); len(words) > len(dst) {
			return words
		}
	}
	if name := nameOf(fd.Names, v.Uint); name != "" {
		return append(dst, name...)
	}
	return f.appendPlain(dst, fd.notation(), v, keys)
}
