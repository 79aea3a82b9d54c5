package dissect

import (
	"slices"

	"github.com/madcap-ib/madcap/internal/field"
)

// Keys says whether output shows M_Keys, SM_Keys and their like.
type Keys bool

// The choices of Keys. A key of zero means that there is none, and always shows.
const (
	MaskKeys Keys = false
	ShowKeys Keys = true
)

// maskedValue stands in for a key, and maskedByte for each of its bytes.
const (
	maskedValue = "<masked>"
	maskedByte  = "**"
)

// Hidden returns the whole bytes of a buffer that must not be shown when keys
// are masked. The result is valid until the next call.
func (f *Frame) Hidden(buffer Buffer) []Range {
	hidden, data := f.hidden[:0], f.Bytes(buffer)
	for span := range f.Spans(buffer) {
		if !span.Field.Secret {
			continue
		}
		// Part of a key is hidden even when that part is zero.
		if start, end := span.Bytes(); span.Bits < span.Field.Width || !isZero(data[start:end]) {
			hidden = append(hidden, span.Range)
		}
	}
	if buffer == InFrame && f.IsMAD() {
		hidden = f.hideUndecoded(hidden)
	}
	slices.SortFunc(hidden, func(a, b Range) int { return a.Bit - b.Bit })
	f.hidden = hidden
	return hidden
}

// hideUndecoded adds the bytes that give keys away although no field says so.
func (f *Frame) hideUndecoded(hidden []Range) []Range {
	attribute := field.AttributeOf(f.Class(), f.oui(), f.AttributeID())
	mayHoldKeys := attribute != nil && slices.ContainsFunc(attribute.Layouts, holdsKeys)
	if f.IsOmniPath() && mayHoldKeys {
		hidden = append(hidden, f.madRegion().slice(nil, 32, MADSize).extent())
	}
	// A CRC over otherwise known bytes tells 32 bits of the key, and an overlong
	// MAD has more records.
	if trailer := f.trailer(); len(trailer.data) > 0 && (len(hidden) > 0 || mayHoldKeys && len(trailer.data) > longestTrailer) {
		hidden = append(hidden, trailer.extent())
	}
	return hidden
}

func holdsKeys(layout *field.Layout) bool {
	return slices.ContainsFunc(layout.Fields, func(f *field.Field) bool {
		return f.Secret || f.Content == field.TrapData || f.Kind == field.Struct && holdsKeys(f.Layout)
	})
}

// longestTrailer is both CRCs, and the padding of an ERF record.
const longestTrailer = icrcSize + vcrcSize + 7

// trailer returns what follows the MAD: its CRCs, if they were captured.
func (f *Frame) trailer() region {
	return f.frameRegion().slice(nil, f.Offsets.MAD+f.Captured, len(f.Data))
}

func (f *Frame) hiddenWhen(keys Keys, buffer Buffer) []Range {
	if keys == ShowKeys {
		return nil
	}
	return f.Hidden(buffer)
}

// maskCursor tells which bytes are hidden, when asked in rising order.
type maskCursor []Range

func (c *maskCursor) hides(offset int) bool {
	for len(*c) > 0 {
		start, end := (*c)[0].Bytes()
		if offset < end {
			return offset >= start
		}
		*c = (*c)[1:]
	}
	return false
}

// appendMaskedBytes appends a value of TypeBytes in hexadecimal.
func (f *Frame) appendMaskedBytes(dst []byte, v Value, keys Keys) []byte {
	if isZero(v.Bytes) {
		keys = ShowKeys
	}
	buffer, offset := v.place()
	hidden := maskCursor(f.hiddenWhen(keys, buffer))
	for i, b := range v.Bytes {
		if hidden.hides(offset + i) {
			dst = append(dst, maskedByte...)
		} else {
			dst = append(dst, hexDigits[b>>4], hexDigits[b&0xf])
		}
	}
	return dst
}

const dumpWidth = 16

// AppendHexDump appends lines that show a buffer in hexadecimal and ASCII.
func (f *Frame) AppendHexDump(dst []byte, buffer Buffer, keys Keys) []byte {
	hidden := maskCursor(f.hiddenWhen(keys, buffer))
	offset := 0
	for row := range slices.Chunk(f.Bytes(buffer), dumpWidth) {
		dst = append(appendHexDigits(dst, uint64(offset), 4), "  "...)
		dst = append(appendDumpRow(dst, row, offset, &hidden), '\n')
		offset += dumpWidth
	}
	return dst
}

func appendDumpRow(dst, row []byte, offset int, hidden *maskCursor) []byte {
	var ascii [dumpWidth]byte
	for i := range dumpWidth {
		switch {
		case i >= len(row):
			dst = append(dst, "   "...)
		case hidden.hides(offset + i):
			dst, ascii[i] = append(dst, maskedByte+" "...), '*'
		default:
			b := row[i]
			dst = append(dst, hexDigits[b>>4], hexDigits[b&0xf], ' ')
			if ascii[i] = b; b < ' ' || b > '~' {
				ascii[i] = '.'
			}
		}
		if i%8 == 7 {
			dst = append(dst, ' ')
		}
	}
	return append(dst, ascii[:len(row)]...)
}
