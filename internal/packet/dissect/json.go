package dissect

import (
	"slices"
	"strconv"

	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/internal/wire/field"
)

// exactJSONBits is the width of the largest integer that a float64 holds exactly.
const exactJSONBits = 53

// jsonWriter writes objects whose keys are field names. It ends each member
// with a comma, which the closing bracket then replaces.
type jsonWriter struct {
	dst   []byte
	frame *Frame
	keys  Keys
	// cutting is the stencil that is being written, if any.
	cutting *stencil
}

// AppendJSON appends the frame as one JSON object with a member for each field
// that it has. Identifiers of 64 bits are strings, so that jq keeps them whole.
func (f *Frame) AppendJSON(dst []byte, keys Keys) []byte {
	s, isCut := f.stencil(stencilStyle{keys: keys, isJSON: true})
	if s == nil {
		w := jsonWriter{dst: dst, frame: f, keys: keys}
		w.writeFrame()
		return closeJSON(w.dst, '}')
	}
	if !isCut {
		w := jsonWriter{dst: s.text, frame: f, keys: keys, cutting: s}
		w.writeFrame()
		s.text = w.dst
	}
	return closeJSON(s.fill(dst, f), '}')
}

func (w *jsonWriter) writeFrame() {
	f := w.frame
	w.dst = append(w.dst, '{')
	w.writeComputed(f.shownFrameFields())
	w.writeComputed(shownColumns)
	if f.IsMAD() {
		w.writeComputed(shownOfMAD)
	}
	w.writeComputed(f.shownAnalysisFields())
	for r := range f.linkHeaders {
		if r.layout != field.ERF {
			w.writeFields(&r, selection{})
		}
	}
	if f.IsMAD() {
		w.writeMAD()
	} else {
		w.writeComputed(shownTransport)
	}
}

// leaveMember writes a member of a stencil, with a gap for its value.
func (w *jsonWriter) leaveMember(key string, g gap) {
	quote := `"`
	if g.isBare {
		quote = ""
	}
	w.dst = append(append(w.dst, key...), quote...)
	w.cutting.leave(w.dst, g)
	w.dst = append(append(w.dst, quote...), ',')
}

// AppendJSONFields is like AppendJSON for some fields only, each under the name
// given for it. A field is null when absent, and an array when it has several values.
func (f *Frame) AppendJSONFields(dst []byte, names []string, fields []*Field, keys Keys) []byte {
	w := jsonWriter{dst: append(dst, '{'), frame: f, keys: keys}
	for i, fd := range fields {
		w.dst = append(text.AppendJSON(w.dst, names[i]), ':')
		start, count := len(w.dst), 0
		for v := range fd.Values(f) {
			w.writeValue(fd.notation(), v)
			count++
		}
		if count == 0 {
			w.dst = append(w.dst, "null,"...)
		} else if count > 1 {
			w.dst = slices.Insert(w.dst, start, '[')
			w.close(']')
		}
	}
	return closeJSON(w.dst, '}')
}

func closeJSON(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}

func (w *jsonWriter) close(bracket byte) { w.dst = append(closeJSON(w.dst, bracket), ',') }

func (w *jsonWriter) writeComputed(fields []shownField) {
	for i := range fields {
		fd := &fields[i]
		if w.cutting == nil || !fd.variesIn(w.frame) {
			w.writeShown(fd)
		} else if g, ok := fd.valueGap(true); !ok {
			w.cutting.leave(w.dst, gap{fill: (*gap).fillMember, shown: fd})
		} else if _, ok := fd.read(w.frame); ok {
			w.leaveMember(fd.key, g)
		}
	}
}

func (w *jsonWriter) writeShown(fd *shownField) {
	v, ok := fd.read(w.frame)
	switch {
	case !ok || fd.Switch && v.Uint == 0:
	case fd.Type == TypeText:
		w.dst = append(text.AppendJSON(append(w.dst, fd.key...), v.Bytes), ',')
	case fd.isDecimal:
		w.dst = append(appendUint(append(w.dst, fd.key...), v.Uint), ',')
	default:
		w.dst = append(w.dst, fd.key...)
		w.writeValue(fd.notation, v)
	}
}

func (w *jsonWriter) writeValue(n notation, v Value) {
	switch {
	case n.masks(v, w.keys):
		w.dst = append(w.dst, `"`+maskedValue+`",`...)
	case n.valueType == TypeUint && !n.isHex(true):
		w.dst = append(appendUint(w.dst, v.Uint), ',')
	case n.valueType == TypeUint:
		w.dst = append(appendHex(append(w.dst, '"'), v.Uint, n.hexBits), '"', ',')
	case n.valueType == TypeBool:
		w.dst = append(strconv.AppendBool(w.dst, v.Uint != 0), ',')
	case n.valueType == TypeText:
		w.dst = append(text.AppendJSON(w.dst, v.Bytes), ',')
	case n.valueType == TypeInt || n.valueType == TypeDuration:
		w.dst = append(w.frame.appendPlain(w.dst, n, v, w.keys), ',')
	default:
		w.dst = append(w.frame.appendPlain(append(w.dst, '"'), n, v, w.keys), '"', ',')
	}
}

func (w *jsonWriter) writeMAD() {
	var r region
	f := w.frame
	for _, part := range f.madHeaders() {
		f.placeInMAD(&r, part.Layout, part.Offset, part.Layout.Size)
		w.writeFields(&r, selection{})
	}
	w.writePayload()
}

func (w *jsonWriter) writePayload() {
	if w.cutting != nil {
		w.cutting.leave(w.dst, gap{fill: (*gap).fillPayloadInJSON})
		return
	}
	f := w.frame
	var p payload
	switch f.findPayload(&p); {
	case p.form == formNothing:
	case p.layout == nil || p.form == formSegment:
		w.writeComputed(shownData)
	case p.form == formTable:
		w.dst = append(w.dst, `"records":[`...)
		for i := range p.records() {
			w.writeObject(p.record(i), selection{})
		}
		w.close(']')
	case !f.isBlank(&p):
		w.writeFields(&p.region, p.selection)
	}
}

func (w *jsonWriter) writeObject(r region, selected selection) {
	w.dst = append(w.dst, '{')
	w.writeFields(&r, selected)
	w.close('}')
}

func (w *jsonWriter) writeFields(r *region, selected selection) {
	switch plan := planOf(r.layout); {
	case selected.partial || len(r.data) < r.layout.Size:
		for i := range plan.fields {
			w.writeField(r, &plan.fields[i], selected)
		}
	case plan.repeats:
		w.writeRepeating(r, plan)
	default:
		w.writePrepared(r, plan, 0, len(plan.fields))
	}
}

// writeRepeating is writePrepared from memory, if it can be. A layout's first half
// often has an address that differs where the rest does not, so each is kept by itself.
func (w *jsonWriter) writeRepeating(r *region, plan *plan) {
	middle := 0
	if plan.secondHalf > 0 {
		middle = r.layout.Size / 2
		w.writeRemembered(r, plan, 0, plan.secondHalf, r.data[:middle])
	}
	w.writeRemembered(r, plan, plan.secondHalf, len(plan.fields), r.data[middle:r.layout.Size])
}

// writeRemembered is writePrepared for fields that lie within data.
func (w *jsonWriter) writeRemembered(r *region, plan *plan, first, end int, data []byte) {
	style, start := textStyle{layout: r.layout, modifier: uint32(first), depth: inJSON, keys: w.keys}, len(w.dst)
	if recent, ok := w.frame.recall(style, data); ok {
		w.dst = append(w.dst, recent.text...)
	} else {
		w.writePrepared(r, plan, first, end)
		recent.keep(style, data, w.dst[start:])
	}
}

func (w *jsonWriter) writeField(r *region, wire *fieldPlan, selected selection) {
	switch {
	case !isPresent(wire.Field, r.data, 0):
	case wire.isArray:
		w.writeArray(r, wire, selected)
	case !selected.includes(wire.Field, r.data, 0):
	case wire.merged:
		element := r.element(wire.Field, 0)
		w.writeFields(&element, selected.inside(wire.Field))
	default:
		w.dst = append(w.dst, wire.key...)
		w.writeElement(r, wire, 0, selected)
	}
}

// writePrepared is a faster writeField for some fields of a whole layout.
func (w *jsonWriter) writePrepared(r *region, plan *plan, first, end int) {
	prepared := plan.jsonText.get(plan, jsonMember)
	for i := first; i < end; i++ {
		switch p, wire := &prepared[i], &plan.fields[i]; {
		case wire.varies && w.cutting != nil && !isCustomary(wire.Field, r.data):
			w.leaveMember(wire.key, wireGap(r, wire, true))
		case p.texts == nil || wire.isArray && len(p.texts) == 1:
			w.writeField(r, wire, selection{})
		case wire.isArray:
			dst := append(append(w.dst, wire.key...), '[')
			for j := range wire.Count {
				dst = append(dst, p.texts[p.read(r.data, j)]...)
			}
			w.dst = append(closeJSON(dst, ']'), ',')
		default:
			if v := p.read(r.data, 0); v < uint64(len(p.texts)) {
				w.dst = append(w.dst, p.texts[v]...)
			} else {
				w.dst = append(w.dst, wire.key...)
				w.writeValue(wire.notation, Value{Uint: v})
			}
		}
	}
}

// writeArray writes null for the elements that a query does not select.
func (w *jsonWriter) writeArray(r *region, wire *fieldPlan, selected selection) {
	start, anySelected := len(w.dst), false
	w.dst = append(append(w.dst, wire.key...), '[')
	for i := 0; i < wire.Count && isPresent(wire.Field, r.data, i); i++ {
		if selected.includes(wire.Field, r.data, i) {
			w.writeElement(r, wire, i, selected)
			anySelected = true
		} else {
			w.dst = append(w.dst, "null,"...)
		}
	}
	if w.close(']'); !anySelected {
		w.dst = w.dst[:start]
	}
}

func (w *jsonWriter) writeElement(r *region, wire *fieldPlan, i int, selected selection) {
	if wire.Kind == field.Struct {
		w.writeObject(r.element(wire.Field, i), selected.inside(wire.Field))
		return
	}
	w.writeValue(wire.notation, w.frame.valueOf(r, wire.Field, i))
	if holdsLayouts(wire.Field) {
		var room contents
		for j := range w.frame.contents(&room, *r, wire.Field) {
			w.writeFields(&room[j], selection{})
		}
	}
}
