package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/madcap-ib/madcap/internal/text"
)

// grid is a table of cells that are already escaped, printed in aligned columns.
type grid struct {
	// alignment has an l or an r for each column.
	alignment string
	rows      [][]string
}

func (g *grid) add(cells ...string) { g.rows = append(g.rows, cells) }

// write prints each row after indent, leaving out columns that are all empty.
func (g *grid) write(w *bufio.Writer, indent string) {
	widths := make([]int, len(g.alignment))
	for _, row := range g.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range g.rows {
		line := []byte(indent)
		for i, cell := range row {
			switch {
			case widths[i] == 0:
			case g.alignment[i] == 'r':
				line = fmt.Appendf(line, "%*s  ", widths[i], cell)
			default:
				line = fmt.Appendf(line, "%-*s  ", widths[i], cell)
			}
		}
		fmt.Fprintln(w, strings.TrimRight(string(line), " "))
	}
}

// joinPresent joins the parts that are not empty.
func joinPresent(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

// labelled returns label and then n, or nothing if n is zero.
func labelled[N uint8 | uint16 | int](label string, n N) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%s%d", label, n)
}

// counted returns a count with its noun, as in "1 switch" or "2 switches".
func counted[N int | uint64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// guidText is a GUID, which JSON holds as a string so that no reader rounds it.
type guidText uint64

// String returns the GUID in hex, or nothing if it is unknown.
func (g guidText) String() string {
	if g == 0 {
		return ""
	}
	return fmt.Sprintf("0x%016x", uint64(g))
}

// MarshalText implements encoding.TextMarshaler.
func (g guidText) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// wireText is text from a capture, which JSON holds with invisible characters escaped.
type wireText string

// MarshalJSON implements json.Marshaler.
func (t wireText) MarshalJSON() ([]byte, error) { return text.AppendJSON(nil, string(t)), nil }

func writeIndentedJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
