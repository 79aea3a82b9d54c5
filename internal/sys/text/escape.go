// Package text makes text from the wire safe to show. A node description or a
// process name is chosen by someone else, so it must never act as a terminal
// command, a spreadsheet formula or the syntax of the format that holds it.
// The package also words counts and lists, so that all outputs do so alike.
package text

import (
	"bytes"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Text is wire text in either of its forms.
type Text interface{ ~string | ~[]byte }

const hexDigits = "0123456789abcdef"

// UntilNUL returns the text in a fixed-size field that is padded with zeros.
func UntilNUL(field []byte) []byte {
	text, _, _ := bytes.Cut(field, []byte{0})
	return text
}

// Terminal returns s as AppendTerminal would write it.
func Terminal(s string) string {
	if plainPrefix(s, '\\') == len(s) {
		return s
	}
	return string(AppendTerminal(nil, s))
}

// AppendTerminal appends s as one line of visible characters. Each byte of a
// control code, an invisible character or invalid UTF-8 becomes \xNN, and a
// backslash is doubled so that the result is never ambiguous.
func AppendTerminal[T Text](dst []byte, s T) []byte { return appendVisible(dst, s, '\\') }

// Quoted returns s as AppendQuoted would write it.
func Quoted(s string) string { return string(AppendQuoted(nil, s)) }

// AppendQuoted is AppendTerminal inside double quotes, with quotes escaped.
// Filters and packet comments read the result back as s, as does
// strconv.Unquote.
func AppendQuoted[T Text](dst []byte, s T) []byte {
	return append(appendVisible(append(dst, '"'), s, '"'), '"')
}

func appendVisible[T Text](dst []byte, s T, quote byte) []byte {
	for {
		plain := plainPrefix(s, quote)
		dst, s = append(dst, s[:plain]...), s[plain:]
		if len(s) == 0 {
			return dst
		}
		r, size := firstRune(s)
		switch {
		case r == '\\' || r == rune(quote):
			dst = append(dst, '\\', s[0])
		case isVisible(r):
			dst = append(dst, s[:size]...)
		default:
			for i := range size {
				dst = append(dst, '\\', 'x', hexDigits[s[i]>>4], hexDigits[s[i]&0xf])
			}
		}
		s = s[size:]
	}
}

// AppendJSON appends s as a JSON string. Invalid UTF-8 becomes U+FFFD, and
// invisible characters are escaped, since JSON is often read on a terminal.
func AppendJSON[T Text](dst []byte, s T) []byte {
	dst = append(dst, '"')
	for {
		plain := plainPrefix(s, '"')
		dst, s = append(dst, s[:plain]...), s[plain:]
		if len(s) == 0 {
			return append(dst, '"')
		}
		r, size := firstRune(s)
		switch {
		case r == '\\' || r == '"':
			dst = append(dst, '\\', s[0])
		case isVisible(r):
			dst = append(dst, s[:size]...)
		default:
			dst = appendJSONRune(dst, r)
		}
		s = s[size:]
	}
}

func appendJSONRune(dst []byte, r rune) []byte {
	if high, low := utf16.EncodeRune(r); high != utf8.RuneError {
		return appendJSONRune(appendJSONRune(dst, high), low)
	}
	return append(dst, '\\', 'u', hexDigits[r>>12], hexDigits[r>>8&0xf], hexDigits[r>>4&0xf], hexDigits[r&0xf])
}

// AppendCSV appends, as one CSV cell, text that is already fit for a terminal.
// It gets a leading apostrophe where a spreadsheet would see a formula.
// Numbers should not go through it, as a minus sign starts a formula.
func AppendCSV(dst, cell []byte) []byte {
	// Spreadsheets in many locales split on a semicolon.
	needsQuotes := bytes.ContainsAny(cell, `",;`)
	if needsQuotes {
		dst = append(dst, '"')
	}
	if start := bytes.TrimLeft(cell, " "); len(start) > 0 && bytes.IndexByte([]byte("=+-@"), start[0]) >= 0 {
		dst = append(dst, '\'')
	}
	for _, c := range cell {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	if needsQuotes {
		dst = append(dst, '"')
	}
	return dst
}

// DOT returns the lines as one quoted Graphviz string that shows each of them
// as a terminal would. It is not for record or HTML labels.
func DOT(lines ...string) string {
	quoted := []byte{'"'}
	for i, line := range lines {
		if i > 0 {
			quoted = append(quoted, `\n`...)
		}
		for _, c := range AppendTerminal(nil, line) {
			switch c {
			case '"', '\\':
				quoted = append(quoted, '\\', c)
			case '&':
				quoted = append(quoted, "&amp;"...)
			default:
				quoted = append(quoted, c)
			}
		}
	}
	return string(append(quoted, '"'))
}

// IsPlain reports whether s is ASCII that neither AppendTerminal nor AppendJSON escapes.
func IsPlain(s string) bool { return plainPrefix(s, '"') == len(s) }

// plainPrefix counts the leading bytes of s that need no escape.
func plainPrefix[T Text](s T, quote byte) int {
	at := 0
	// The last word may overlap the one before.
	for last := len(s) - 8; last >= 0; at = min(at+8, last) {
		b := s[at : at+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		if !isPlainWord(word, quote) {
			break
		}
		if at == last {
			return len(s)
		}
	}
	for ; at < len(s); at++ {
		if c := s[at]; c-' ' > '~'-' ' || c == '\\' || c == quote {
			break
		}
	}
	return at
}

// isPlainWord tests eight bytes at once. Each term sets a byte's top bit for
// one reason: not ASCII, DEL, a control code, a backslash or the quote.
func isPlainWord(word uint64, quote byte) bool {
	const each = 0x0101010101010101
	reasons := word | (word + each) | (word - ' '*each) | ((word ^ '\\'*each) - each) | ((word ^ uint64(quote)*each) - each)
	return reasons&(0x80*each) == 0
}

func firstRune[T Text](s T) (r rune, size int) {
	var head [utf8.UTFMax]byte
	return utf8.DecodeRune(head[:copy(head[:], s)])
}

// isVisible rules out controls, bidirectional overrides and zero-width characters.
func isVisible(r rune) bool { return r != utf8.RuneError && unicode.IsPrint(r) }
