package dissect

import (
	"slices"
	"strings"

	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// context is what a region's fields need to know of the MAD around them.
type context struct {
	selection
	// modifier numbers the elements of arrays.
	modifier uint32
}

// writeFields writes the fields of a region, one level down.
func (w *treeWriter) writeFields(r *region, c context) {
	w.depth++
	plan := planOf(r.layout)
	if w.parents == nil && !c.partial && len(r.data) >= r.layout.Size {
		w.writeWhole(r, plan, c)
	} else {
		for i := range plan.fields {
			w.writeField(r, &plan.fields[i], c)
		}
	}
	if r.layout == field.PortInfo && w.frame.Method().IsResponse() && !c.partial && len(r.data) >= r.layout.Size {
		w.writeLink(r.data)
	}
	if len(r.data) < r.layout.Size {
		w.writeUndecoded(r.slice(nil, decodedBits(*r)/8, len(r.data)))
	} else if plan.usesReserved(r.data) {
		w.writeReserved(*r)
	}
	w.depth--
}

func (w *treeWriter) writeField(r *region, wire *fieldPlan, c context) {
	if wire.Count > 1 {
		w.writeArray(r, wire, c)
	} else if isPresent(wire.Field, r.data, 0) && c.includes(wire.Field, r.data, 0) {
		w.writeElement(r, wire, 0, c)
	}
}

// writeWhole writes the text of all fields of a whole layout, from memory if it can.
func (w *treeWriter) writeWhole(r *region, plan *plan, c context) {
	if !plan.repeats {
		w.writePrepared(r, plan, c)
		return
	}
	style, data, start := textStyle{layout: r.layout, depth: int8(w.depth), keys: w.keys}, r.data[:r.layout.Size], len(w.dst)
	switch {
	case r.layout == field.PKeyTable:
		style.modifier = c.modifier & 0xffff // The rest is the port.
	case plan.isNumbered:
		style.modifier = c.modifier
	}
	if recent, ok := w.frame.recall(style, data); ok {
		w.dst = append(w.dst, recent.text...)
	} else {
		w.writePrepared(r, plan, c)
		recent.keep(style, data, w.dst[start:])
	}
}

// writePrepared is a faster writeField for the text of all fields of a whole layout.
func (w *treeWriter) writePrepared(r *region, plan *plan, c context) {
	prepared, skip := plan.treeText.get(plan, treeLine), len(spaces)-len(w.indent())
	dst := w.dst
	for i := range prepared {
		p, wire := &prepared[i], &plan.fields[i]
		if wire.varies && w.cutting != nil && !isCustomary(wire.Field, r.data) {
			dst = w.cutting.leaveLine(dst, wire.line[skip:], wireGap(r, wire, false))
			continue
		}
		if p.texts == nil || wire.isArray {
			w.dst = dst
			w.writeUnprepared(r, wire, p, c)
			dst = w.dst
			continue
		}
		switch v := p.read(r.data, 0); {
		case v < uint64(len(p.texts)) && p.texts[v] != "":
			dst = append(dst, p.texts[v][skip:]...)
		case wire.isBare:
			dst = append(wire.appendUnsigned(append(dst, wire.line[skip:]...), v), '\n')
		default:
			dst = append(w.frame.appendDescribed(append(dst, wire.line[skip:]...), wire, Value{Uint: v}, w.keys), '\n')
		}
	}
	w.dst = dst
}

// writeUnprepared still has a short way for tables of small numbers.
func (w *treeWriter) writeUnprepared(r *region, wire *fieldPlan, p *preparedField, c context) {
	if len(p.texts) <= 1 || len(r.layout.Fields) > 1 {
		w.writeField(r, wire, c)
		return
	}
	dst, indent := w.dst, w.indent()
	for i := range wire.Count {
		dst = appendElementLabel(append(dst, indent...), wire.Field, c.modifier, i)
		dst = append(dst, p.texts[p.read(r.data, i)]...)
	}
	w.dst = dst
}

// decodedBits returns where the last value ends in a region that is cut short.
func decodedBits(r region) (end int) {
	for _, wire := range r.layout.Fields {
		for i := 0; i < wire.Count && isPresent(wire, r.data, i); i++ {
			end = wire.Bit(i + 1)
		}
	}
	return end
}

func (w *treeWriter) writeLink(portInfo []byte) {
	if link := activeLink((*smpData)(portInfo)); link != "" {
		w.begin(Plain, "Active link: ")
		w.dst = append(w.dst, link...)
		w.end()
	}
}

// writeReserved shows each run of reserved bits that is not zero.
func (w *treeWriter) writeReserved(r region) {
	for start, end := range gaps(r.layout) {
		if start%8+end-start > 64 {
			// The run's first bits share a byte with a field that has been shown.
			if rest := r.slice(nil, start/8, (end+7)/8-start/8); !ibwire.IsZero(rest.data[min(start%8, 1):]) {
				w.writeBytes("Reserved", rest)
			}
		} else if v := field.Bits(r.data, start, end-start); v != 0 {
			w.begin(Plain, "Reserved")
			w.dst = appendNumber(appendNumber(w.dst, " bits ", uint64(start)), "-", uint64(end-1))
			w.dst = appendHex(append(w.dst, ": "...), v, end-start)
			w.endAt(r.bits(start, end-start), "")
		}
	}
}

func (w *treeWriter) writeArray(r *region, wire *fieldPlan, c context) {
	headed := len(r.layout.Fields) == 1
	depth := w.depth
	for i := 0; i < wire.Count && isPresent(wire.Field, r.data, i); i++ {
		if !c.includes(wire.Field, r.data, i) {
			continue
		}
		if !headed {
			w.begin(Plain, wire.Label)
			w.endAt(r.bits(wire.Offset, min(wire.Count*wire.Width, 8*len(r.data)-wire.Offset)), wire.Name)
			w.depth, headed = depth+1, true
		}
		w.writeElement(r, wire, i, c)
	}
	w.depth = depth
}

func (w *treeWriter) writeElement(r *region, wire *fieldPlan, i int, c context) {
	if wire.Count > 1 {
		w.begin(Plain, "")
		w.dst = appendElementLabel(w.dst, wire.Field, c.modifier, i)
	} else {
		w.begin(Plain, wire.line[len(spaces):])
	}
	if wire.valueType == TypeBytes && !wire.Secret {
		w.writeContainer(r, wire, i, c)
		return
	}
	v := w.frame.valueOf(r, wire.Field, i)
	if wire.Parent == field.MulticastForwardingTable {
		w.dst = appendPortMask(w.dst, v.Uint, c.modifier)
	} else {
		w.dst = w.frame.appendDescribed(w.dst, wire, v, w.keys)
	}
	if node := w.end(); node != nil {
		node.Range = r.bits(wire.Bit(i), min(wire.Width, 8*len(r.data)-wire.Bit(i)))
		node.Field, node.Filter = wire.Name, w.filterFor(wire.Name, wire.notation, v)
		if wire.Saturated(v.Uint) {
			node.Tone = Warning
		}
	}
}

// writeContainer finishes the line of a structure or of bytes, and writes what is inside.
func (w *treeWriter) writeContainer(r *region, wire *fieldPlan, i int, c context) {
	element := r.element(wire.Field, i)
	if wire.Kind == field.Struct {
		w.dst = w.dst[:len(w.dst)-len(": ")]
		w.endAt(element.extent(), wire.Name)
		w.writeFields(&element, context{c.inside(wire.Field), innerModifier(r, wire.Field, c.modifier)})
		return
	}
	if len(element.data) <= dumpWidth && !holdsLayouts(wire.Field) {
		w.dst = w.frame.appendMaskedBytes(w.dst, element.value(), w.keys)
		w.endAt(element.extent(), wire.Name)
		return
	}
	w.dst = appendByteCount(w.dst, element.data)
	w.endAt(element.extent(), wire.Name)
	if holdsLayouts(wire.Field) {
		element = w.writeContents(*r, wire.Field)
	}
	w.writeDump(element)
}

var multicastPosition = field.MulticastForwardingTableRecord.Field("Position")

// innerModifier returns the modifier that would fetch a record's table by SMP.
func innerModifier(r *region, table *field.Field, modifier uint32) uint32 {
	modifier = table.InnerModifier(r.data, modifier)
	if r.layout == field.MulticastForwardingTableRecord {
		modifier |= uint32(multicastPosition.Uint(r.data, 0)) << positionShift
	}
	return modifier
}

// writeContents writes the layouts in a field, and returns the bytes left to dump.
func (w *treeWriter) writeContents(r region, holder *field.Field) region {
	var room contents
	whole, inside := r.element(holder, 0), w.frame.contents(&room, r, holder)
	if len(inside) == 0 {
		return whole
	}
	w.depth++
	decoded := 0
	for _, inner := range inside {
		w.writeUndecoded(whole.slice(nil, decoded, max(inner.offset-whole.offset-decoded, 0)))
		w.writeRegion(&inner)
		decoded = inner.offset - whole.offset + len(inner.data)
	}
	w.writeUndecoded(whole.slice(nil, decoded, len(whole.data)))
	w.depth--
	return region{}
}

// appendDescribed appends a wire value with its meaning: "Active (4)", "0x06 (First|Last)".
func (f *Frame) appendDescribed(dst []byte, wire *fieldPlan, v Value, keys Keys) []byte {
	if wire.Kind == field.Enum {
		if name := nameOf(wire.Names, v.Uint); name != "" {
			dst = append(append(dst, name...), " ("...)
			return append(f.appendPlain(dst, wire.notation, v, keys), ')')
		}
	}
	dst = f.appendPlain(dst, wire.notation, v, keys)
	if wire.meaning == nil || wire.Secret {
		return appendSaturation(dst, wire.Field, v)
	}
	// A meaning that is only the number again is not worth showing.
	end := len(dst)
	dst = wire.meaning(append(dst, " ("...), f, v.Uint)
	if words := dst[end+len(" ("):]; len(words) == 0 || isNumeral(words) {
		return dst[:end]
	}
	return append(dst, ')')
}

func isNumeral(words []byte) bool {
	return words[0] <= '9' && !slices.ContainsFunc(words, func(c byte) bool {
		return c != 'x' && strings.IndexByte(hexDigits, c) < 0
	}) && words[len(words)-1] != 'x'
}
