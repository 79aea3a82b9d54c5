package report

import (
	"io"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
)

// PacketOptions says how to write packets. The zero value gives one plain line each.
type PacketOptions struct {
	// Tree and Hex add all fields and a dump of the bytes below each line. JSON always
	// has all fields, and Hex adds the bytes to it.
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

// flushSize is how much output gathers before it is written.
const flushSize = 64 << 10

// PacketWriter writes packets as text, JSON or CSV, without allocating for each.
type PacketWriter struct {
	out    io.Writer
	format packetFormat
	// buffer holds whole packets that are not yet written.
	buffer []byte
	err    error
}

// NewPacketWriter returns a writer that buffers: call Flush at the end, and
// before waiting for more packets.
func NewPacketWriter(out io.Writer, options PacketOptions) *PacketWriter {
	format := newPacketFormat(options)
	return &PacketWriter{out: out, format: format, buffer: format.appendHeader(make([]byte, 0, 2*flushSize))}
}

// Write writes one packet. Once writing has failed, it returns that error.
func (w *PacketWriter) Write(f *dissect.Frame) error {
	if w.buffer = w.format.appendPacket(w.buffer, f); len(w.buffer) >= flushSize {
		return w.Flush()
	}
	return w.err
}

// GiveBack calls release at once, as the writer keeps no frame.
func (*PacketWriter) GiveBack(release func()) { release() }

// Flush writes what is buffered.
func (w *PacketWriter) Flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.out.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.err
}
