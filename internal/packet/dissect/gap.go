package dissect

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/internal/wire/field"
)

// gap is a place in a stencil, with the text that leads to it.
type gap struct {
	lead []byte
	// shortLead holds a lead that fits.
	shortLead shortText
	fill      filler
	// The rest is for fill. value is an index into gapValues. bit is where a wire field
	// starts in the frame, or where the headers before a body end in the MAD.
	value, width, hexBits uint8
	bit                   int
	shown                 *shownField
	// isBare says that JSON needs no quotes around the value.
	isBare bool
}

// filler appends what a frame has in a gap.
type filler func(g *gap, f *Frame, dst []byte) []byte

// gapValues holds the computed fields that most frames have, which cost less to
// gather at once than to read one by one.
type gapValues struct {
	numbers [len(gatheredFields)]uint64
	names   [2]string
}

// gatheredFields are in the order of gapValues.numbers. For a name, that holds its length.
var gatheredFields = [...]string{
	"node.src", "node.dst", "node.src_guid", "node.dst_guid", "node.src_port", "node.dst_port",
	"mad.transaction", "mad.request_in", "mad.response_in", "mad.latency", "frame.number", "frame.time", "frame.time_relative",
}

// gather reads the values. Of those that a frame lacks if they are zero, it returns a bit for each that is not.
func (g *gapValues) gather(f *Frame) (known uint16) {
	const lackingIfZero = 9
	facts, n := &f.Facts, &g.numbers
	g.names[source], g.names[destination] = f.nodeName(source), f.nodeName(destination)
	n[0], n[1], n[2], n[3] = uint64(len(g.names[source])), uint64(len(g.names[destination])), f.nodeGUID(source), f.nodeGUID(destination)
	n[4], n[5], n[6], n[7], n[8] = uint64(facts.Source.Port), uint64(facts.Destination.Port), facts.Transaction, facts.RequestIn, facts.ResponseIn
	n[9], n[10], n[11], n[12] = uint64(facts.Latency), f.Number, uint64(f.Timestamp), uint64(f.Timestamp-f.Start)
	for _, v := range n[:lackingIfZero] {
		known = 2*known + uint16(min(v, 1))
	}
	return known
}

// isHex reports whether a number is hexadecimal in a tree, or in JSON.
func (n notation) isHex(isJSON bool) bool {
	return n.hexBits > exactJSONBits || n.hexBits > 0 && !isJSON
}

// wireGap returns the gap for the value of a field of r for which varies holds.
func wireGap(r *region, wire *fieldPlan, isJSON bool) gap {
	g := gap{bit: 8*r.offset + wire.Offset, width: uint8(wire.Width)}
	switch {
	case wire.valueType == TypeRoute:
		g.fill = (*gap).fillRoute
	case wire.Parent == field.ERF:
		g.fill = (*gap).fillERFTimestamp
	case wire.isHex(isJSON):
		g.fill = (*gap).fillWireHex
	default:
		g.fill, g.isBare = (*gap).fillWireDecimal, true
	}
	return g
}

// valueGap returns the gap for the value of a computed field, if there is a quick way to fill one.
func (fd *shownField) valueGap(isJSON bool) (g gap, ok bool) {
	value := slices.Index(gatheredFields[:], fd.Name)
	switch g.value = uint8(value); {
	case fd.write != nil:
		g.fill, g.shown = (*gap).fillColumnInJSON, fd
	case value < 0:
		return g, false
	case fd.Type == TypeText && isJSON:
		g.fill = (*gap).fillNameInJSON
	case fd.Type == TypeText:
		g.fill = (*gap).fillName
	case fd.Type == TypeTime:
		g.fill = (*gap).fillTime
	case fd.Type == TypeDuration && fd.meaning != nil && !isJSON:
		g.fill = (*gap).fillDuration
	case fd.Type == TypeDuration:
		g.fill, g.isBare = (*gap).fillSeconds, true
	case fd.notation.isHex(isJSON):
		g.fill, g.hexBits = (*gap).fillHex, uint8(fd.notation.hexBits)
	default:
		g.fill, g.isBare = (*gap).fillDecimal, true
	}
	return g, true
}

func (g *gap) number(f *Frame) uint64 { return f.recent.values.numbers[g.value] }

func (g *gap) fillDecimal(f *Frame, dst []byte) []byte { return appendUint(dst, g.number(f)) }
func (g *gap) fillSeconds(f *Frame, dst []byte) []byte { return appendSeconds(dst, int64(g.number(f))) }

func (g *gap) fillHex(f *Frame, dst []byte) []byte {
	return appendHex(dst, g.number(f), int(g.hexBits))
}

func (g *gap) fillDuration(f *Frame, dst []byte) []byte {
	return AppendDuration(dst, time.Duration(g.number(f)))
}

func (g *gap) fillTime(f *Frame, dst []byte) []byte {
	return f.second.appendUTC(dst, int64(g.number(f)))
}

func (g *gap) name(f *Frame) *recentName {
	return f.recent.name(f.endpoint(end(g.value)).Node, f.recent.values.names[g.value])
}

func (g *gap) fillName(f *Frame, dst []byte) []byte       { return g.name(f).appendToTerminal(dst) }
func (g *gap) fillNameInJSON(f *Frame, dst []byte) []byte { return g.name(f).appendToJSON(dst) }

func (g *gap) fillWireDecimal(f *Frame, dst []byte) []byte {
	return appendUint(dst, field.Bits(f.Data, g.bit, int(g.width)))
}

func (g *gap) fillWireHex(f *Frame, dst []byte) []byte {
	return appendHex(dst, field.Bits(f.Data, g.bit, int(g.width)), int(g.width))
}

func (g *gap) fillERFTimestamp(f *Frame, dst []byte) []byte {
	return appendHex(dst, binary.LittleEndian.Uint64(f.Data), int(g.width))
}

func (g *gap) fillRoute(f *Frame, dst []byte) []byte {
	return appendRoute(dst, f.Data[g.bit/8:][:f.hopCount()+1])
}

// fillColumnInJSON has little to escape, as a column is fit for a terminal.
func (g *gap) fillColumnInJSON(f *Frame, dst []byte) []byte {
	start := len(dst)
	if dst = g.shown.write(f, dst); bytes.IndexByte(dst[start:], '"') < 0 && bytes.IndexByte(dst[start:], '\\') < 0 {
		return dst
	}
	f.scratch = text.AppendJSON(f.scratch[:0], dst[start:])
	return append(dst[:start], f.scratch[1:len(f.scratch)-1]...)
}

// The other gaps are filled by the writers of any frame.

func (f *Frame) jsonWriterInGap(dst []byte) jsonWriter {
	return jsonWriter{dst: dst, frame: f, keys: f.recent.key.keys}
}

func (f *Frame) treeWriterInGap(dst []byte) treeWriter {
	return treeWriter{dst: dst, frame: f, keys: f.recent.key.keys, palette: f.recent.key.palette}
}

func (g *gap) fillMember(f *Frame, dst []byte) []byte {
	w := f.jsonWriterInGap(dst)
	w.writeShown(g.shown)
	return w.dst
}

func (*gap) fillPayloadInJSON(f *Frame, dst []byte) []byte {
	w := f.jsonWriterInGap(dst)
	w.writePayload()
	return w.dst
}

func (g *gap) fillLine(f *Frame, dst []byte) []byte {
	w := f.treeWriterInGap(dst)
	w.writeShown(g.shown)
	return w.dst
}

func (g *gap) fillBody(f *Frame, dst []byte) []byte {
	w := f.treeWriterInGap(dst)
	w.writeBody(g.bit / 8)
	return w.dst
}

func (*gap) fillTrailer(f *Frame, dst []byte) []byte {
	w := f.treeWriterInGap(dst)
	w.writeMADTrailer()
	return w.dst
}
