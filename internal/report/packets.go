package report

import (
	"io"
	"slices"

	"github.com/madcap-ib/madcap/internal/dissect"
	"github.com/madcap-ib/madcap/internal/text"
)

// PacketOptions says how to write packets. The zero value gives one plain line each.
type PacketOptions struct {
	// Tree and Hex add all fields and a dump of the bytes below each line.
	Tree, Hex bool
	// JSON writes one object for each packet, and CSV one row after a header.
	JSON, CSV bool
	// Columns limits the output to some fields. Without JSON or CSV they are
	// separated by tabs.
	Columns Columns
	// Header adds the names of tab-separated Columns as a first line.
	Header bool

	Time  dissect.TimeFormat
	Keys  dissect.Keys
	Color bool
}

// Columns is a list of fields, each with the name that the user gave it.
type Columns struct {
	Names  []string
	Fields []*dissect.Field
}

// Add adds a column, and reports whether there is such a field.
func (c *Columns) Add(name string) bool {
	f := dissect.Lookup(name)
	if f != nil {
		c.Names, c.Fields = append(c.Names, name), append(c.Fields, f)
	}
	return f != nil
}

// Need returns the analysis that the output depends on.
func (o *PacketOptions) Need() dissect.Need {
	if len(o.Columns.Fields) == 0 {
		return dissect.NeedHistory
	}
	need := dissect.NeedNothing
	for _, f := range o.Columns.Fields {
		need = max(need, f.Need)
	}
	return need
}

// defaultCSVColumns are those of CSV when none is chosen.
var defaultCSVColumns = []string{
	"frame.number", "frame.time", "col.source", "col.destination", "mad.class_name", "mad.method_name", "mad.attr_name",
	"mad.tid", "mad.status", "col.info",
}

// flushSize is how much output gathers before it is written.
const flushSize = 64 << 10

// PacketWriter writes packets as text, JSON or CSV, without allocating for each.
type PacketWriter struct {
	out     io.Writer
	options PacketOptions
	lines   dissect.Lines
	// buffer holds whole packets that are not yet written, and cell one CSV value.
	buffer, cell []byte
	err          error
}

// NewPacketWriter returns a writer that buffers: call Flush at the end, and
// before waiting for more packets.
func NewPacketWriter(out io.Writer, options PacketOptions) *PacketWriter {
	if options.CSV && len(options.Columns.Fields) == 0 {
		for _, name := range defaultCSVColumns {
			options.Columns.Add(name)
		}
	}
	w := &PacketWriter{out: out, options: options, lines: dissect.Lines{Time: options.Time}, buffer: make([]byte, 0, 2*flushSize)}
	if options.Color {
		w.lines.Palette = dissect.Colors
	}
	if options.CSV || options.Header {
		for i, name := range options.Columns.Names {
			w.buffer = text.AppendTerminal(w.separate(w.buffer, i), name)
		}
		w.buffer = append(w.buffer, '\n')
	}
	return w
}

// Write writes one packet. Once writing has failed, it returns that error.
func (w *PacketWriter) Write(f *dissect.Frame) error {
	switch o := &w.options; {
	case o.JSON && len(o.Columns.Fields) > 0:
		w.buffer = append(f.AppendJSONFields(w.buffer, o.Columns.Names, o.Columns.Fields, o.Keys), '\n')
	case o.JSON:
		w.buffer = append(f.AppendJSON(w.buffer, o.Keys), '\n')
	case len(o.Columns.Fields) > 0:
		w.buffer = w.appendRow(w.buffer, f)
	default:
		w.buffer = w.appendText(w.buffer, f)
	}
	if len(w.buffer) >= flushSize {
		return w.Flush()
	}
	return w.err
}

// Flush writes what is buffered.
func (w *PacketWriter) Flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.out.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.err
}

func (w *PacketWriter) appendText(dst []byte, f *dissect.Frame) []byte {
	o := &w.options
	dst = w.lines.Append(dst, f)
	if o.Tree {
		dst = append(f.AppendTree(dst, o.Keys, w.lines.Palette), '\n')
	}
	if o.Hex {
		dst = append(f.AppendHexDump(dst, dissect.InFrame, o.Keys), '\n')
		if len(f.Reassembled) > 0 {
			dst = append(f.AppendHexDump(append(dst, "Reassembled:\n"...), dissect.InReassembled, o.Keys), '\n')
		}
	}
	return dst
}

func (w *PacketWriter) appendRow(dst []byte, f *dissect.Frame) []byte {
	for i, field := range w.options.Columns.Fields {
		if dst = w.separate(dst, i); !w.options.CSV {
			dst = field.AppendValues(dst, f, w.options.Keys)
			continue
		}
		w.cell = field.AppendValues(w.cell[:0], f, w.options.Keys)
		// A lone number may start with a minus sign and is still no formula.
		if field.Type.IsNumeric() && !slices.Contains(w.cell, ',') {
			dst = append(dst, w.cell...)
		} else {
			dst = text.AppendCSVCell(dst, w.cell)
		}
	}
	return append(dst, '\n')
}

func (w *PacketWriter) separate(dst []byte, column int) []byte {
	switch {
	case column == 0:
		return dst
	case w.options.CSV:
		return append(dst, ',')
	}
	return append(dst, '\t')
}
