package dissect

import (
	"bytes"
	"strings"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/field"
	"github.com/madcap-ib/madcap/internal/text"
)

// appendDetails appends what a summary says after the method and attribute:
// what the modifier picks, then what matters in the payload.
func (f *Frame) appendDetails(dst []byte) []byte {
	var p payload
	f.findPayload(&p)
	if rmpp := f.rmpp(); rmpp != nil && rmpp.isControl() {
		return appendRMPPControl(dst, rmpp)
	}
	dst = f.appendSegment(f.appendSubject(dst, &p))

	start := len(dst)
	if dst = f.appendPayload(append(dst, ": "...), &p); len(dst) == start+len(": ") {
		dst = dst[:start]
	}
	if f.isAssumed() && f.Method().IsResponse() && f.Status() == 0 {
		dst = append(dst, " (plain layout assumed)"...)
	}
	// The address column shows a route only until its end has a name.
	if f.isDirected() && !f.isReturning() && len(f.route()) > 1 && f.nodeName(destination) != "" {
		dst = appendRoute(append(dst, " via "...), f.route())
	}
	return dst
}

func appendRMPPControl(dst []byte, rmpp rmppHeader) []byte {
	dst = layers.RMPPType(rmpp.kind()).AppendTo(append(dst, " RMPP "...))
	if rmpp.kind() == rmppACK {
		dst = appendNumber(dst, " of segment ", uint64(rmpp.segment()))
		return appendNumber(dst, ", window to ", uint64(rmpp.length()))
	}
	return layers.RMPPStatus(rmpp.status()).AppendTo(append(dst, ": "...))
}

// appendSegment places a MAD within a transfer of several segments.
func (f *Frame) appendSegment(dst []byte) []byte {
	rmpp := f.rmpp()
	if rmpp == nil || rmpp.kind() != rmppData || rmpp.isFirst() && rmpp.isLast() {
		return dst
	}
	dst = appendNumber(dst, " segment ", uint64(rmpp.segment()))
	const perSegment = MADSize - rmppHeaderEnd
	switch {
	case rmpp.isLast():
		return appendNumber(dst, " of ", uint64(rmpp.segment()))
	case rmpp.isFirst() && rmpp.length() > perSegment:
		return appendNumber(dst, " of ", (uint64(rmpp.length())+perSegment-1)/perSegment)
	}
	return dst
}

// appendSubject says which port or block a MAD is about.
func (f *Frame) appendSubject(dst []byte, p *payload) []byte {
	modifier := uint64(f.Modifier())
	low, high := modifier&0xffff, modifier>>16
	switch p.layout {
	case field.PortInfo, field.PortInfoExtended, field.MellanoxExtendedPortInfo:
		return f.appendPort(dst, modifier&0xff)
	case field.LinearForwardingTable:
		return appendBlock(dst, " LIDs ", p.layout.Fields[0], f.Modifier())
	case field.MulticastForwardingTable:
		return appendNumber(appendBlock(dst, " MLIDs ", p.layout.Fields[0], f.Modifier()), ", ports from ", 16*(modifier>>28))
	case field.PKeyTable:
		return appendNumber(f.appendPort(dst, high&0xff), " block ", low)
	case field.VLArbitrationTable:
		return appendNumber(f.appendPort(dst, low&0xff), " block ", high)
	case field.GUIDInfo, field.RandomForwardingTable:
		return appendNumber(dst, " block ", low)
	case field.SLtoVLMappingTable:
		if modifier != 0 {
			return appendNumber(appendNumber(dst, " from port ", low>>8), " to port ", low&0xff)
		}
	case field.SMInfo:
		if modifier != 0 && modifier <= 0xff {
			return layers.SMControl(modifier).AppendTo(append(dst, ' '))
		}
	}
	if p.layout != nil {
		if port := planOf(p.layout).portSelect; port != nil && port.Present(p.data, 0) {
			dst = f.appendPort(dst, port.Uint(p.data, 0))
		}
	}
	if modifier != 0 && f.Class() != layers.ClassCM {
		dst = appendHex(append(dst, " modifier "...), modifier, 0)
	}
	return dst
}

// appendPort says nothing of port 0, or of the port in the address column.
func (f *Frame) appendPort(dst []byte, port uint64) []byte {
	const allPorts = 0xff
	switch port {
	case 0, uint64(f.Facts.Source.Port), uint64(f.Facts.Destination.Port):
		return dst
	case allPorts:
		return append(dst, " all ports"...)
	}
	return appendNumber(dst, " port ", port)
}

func appendBlock(dst []byte, noun string, entries *field.Field, modifier uint32) []byte {
	dst = appendIndex(append(dst, noun...), entries, modifier, 0)
	return appendIndex(append(dst, '-'), entries, modifier, entries.Count-1)
}

// appendIndex appends the number of an array's element; multicast LIDs are
// known in hexadecimal.
func appendIndex(dst []byte, entries *field.Field, modifier uint32, i int) []byte {
	n := uint64(entries.Number(modifier, i))
	if entries.Parent == field.MulticastForwardingTable {
		return appendHex(dst, n, 16)
	}
	return appendUint(dst, n)
}

func (f *Frame) appendPayload(dst []byte, p *payload) []byte {
	isReassembled := p.buffer == InReassembled
	switch {
	case p.form == formSegment || f.rmpp() != nil && f.rmpp().kind() == rmppData && !f.rmpp().isLast() && !isReassembled:
		return dst
	case p.layout == nil && isReassembled:
		return append(appendCount(dst, len(p.data), "byte"), " reassembled"...)
	case p.layout == nil:
		return dst
	case p.form == formTable:
		return f.appendTable(dst, p)
	case p.selection.partial:
		return f.appendQuery(dst, p)
	case f.Status() != 0 || f.Method() == layers.MethodGet:
		return dst
	}
	return f.appendBrief(dst, p.region)
}

func (f *Frame) appendTable(dst []byte, p *payload) []byte {
	dst = appendCount(dst, p.wholeRecords(), "record")
	switch {
	case p.records() > p.wholeRecords():
		return append(dst, " and part of another"...)
	case p.records() == 1:
		return f.appendBrief(append(dst, ", "...), p.record(0))
	}
	return dst
}

func (f *Frame) appendQuery(dst []byte, p *payload) []byte {
	const mostComponents = 6
	list := pairList{frame: f, dst: dst, room: mostComponents, keep: func(*field.Field, Value) bool { return true }}
	list.add(p.region, p.selection)
	if len(list.dst) == len(dst) && f.Method() == layers.MethodGetTable {
		return append(dst, "all"...)
	}
	return list.dst
}

// appendBrief appends the gist of one attribute or record.
func (f *Frame) appendBrief(dst []byte, r region) []byte {
	plan := planOf(r.layout)
	switch {
	case len(r.data) < r.layout.Size && r.layout != field.MultiPathRecord:
		return dst
	case r.layout == field.PortInfo:
		return f.appendPortInfo(dst, r.data)
	case r.layout == field.LinearForwardingTable:
		return appendRoutes(dst, r.data[:r.layout.Size], f.Modifier())
	case r.layout == field.PKeyTable || r.layout == field.GUIDInfo:
		return f.appendEntries(dst, r)
	case r.layout == field.Notice || r.layout == field.SANotice:
		return f.appendNotice(dst, r.part(field.Notice, 0))
	case plan.template != nil:
		return f.appendInner(f.appendTemplate(dst, r, plan.template), r)
	case plan.portSelect != nil && r.layout != field.PortSamplesControl:
		return f.appendCounters(dst, r)
	}
	const mostFields = 4
	list := pairList{frame: f, dst: dst, room: mostFields, keep: isSet}
	list.add(r, selection{})
	return list.dst
}

func isSet(wire *field.Field, v Value) bool {
	return !wire.Secret && (v.Uint != 0 || !isZero(v.Bytes) && wire.Kind != field.Bytes)
}

// appendInner appends the gist of the attribute inside a record, and of trap
// details and private data.
func (f *Frame) appendInner(dst []byte, r region) []byte {
	last := r.layout.Fields[len(r.layout.Fields)-1]
	if last.Layout == field.PortInfo {
		return f.appendBrief(append(dst, ", "...), r.element(last, 0))
	}
	if holdsLayouts(last) {
		var room contents
		for _, inner := range f.contents(&room, r, last) {
			dst = f.appendBrief(append(dst, ", "...), inner)
			dst = bytes.TrimSuffix(dst, []byte(", "))
		}
	}
	return dst
}

var (
	noticeIsGeneric = field.Notice.Field("IsGeneric")
	noticeTrap      = field.Notice.Field("TrapNumber")
	noticeIssuer    = field.Notice.Field("IssuerLID")
	sidrStatus      = field.SIDRReply.Field("Status")
	aprStatus       = field.AlternatePathResponse.Field("Status")
)

func (f *Frame) appendNotice(dst []byte, r region) []byte {
	number := noticeTrap.Uint(r.data, 0)
	if noticeIsGeneric.Uint(r.data, 0) == 0 {
		dst = appendHex(append(dst, "vendor trap of device "...), number, 16)
		return appendNumber(dst, ", from LID ", noticeIssuer.Uint(r.data, 0))
	}
	dst = appendNumber(dst, "trap ", number)
	if name := nameOf(noticeTrap.Names, number); name != "" {
		dst = append(append(append(dst, " ("...), name...), ')')
	}
	return f.appendInner(dst, r)
}

func nameOf(names []field.Name, v uint64) string {
	for i := range names {
		if names[i].Value == v {
			return names[i].Name
		}
	}
	return ""
}

func appendRoutes(dst, ports []byte, modifier uint32) []byte {
	routed := len(ports) - bytes.Count(ports, []byte{layers.NoPort})
	for i, port := range ports {
		if port == layers.NoPort {
			continue
		}
		dst = appendUint(appendElementLabel(dst, field.LinearForwardingTable.Fields[0], modifier, i), uint64(port))
		if routed > 1 {
			dst = append(appendNumber(dst, " and ", uint64(routed-1)), " more"...)
		}
		return dst
	}
	return append(dst, "no routes"...)
}

// appendEntries lists the first entries of a table that are not zero.
func (f *Frame) appendEntries(dst []byte, r region) []byte {
	const mostEntries = 4
	entries, shown := &planOf(r.layout).fields[0], 0
	for i := range entries.Count {
		v := Value{Uint: entries.Uint(r.data, i)}
		if v.Uint == 0 {
			continue
		}
		if shown++; shown > 1 {
			dst = append(dst, ", "...)
		}
		if shown > mostEntries {
			return append(dst, "…"...)
		}
		dst = f.appendPlain(dst, entries.notation, v, MaskKeys)
	}
	if shown == 0 {
		return append(dst, "empty"...)
	}
	return dst
}

// appendCounters lists the counters that are not zero, except plain traffic.
func (f *Frame) appendCounters(dst []byte, r region) []byte {
	if f.Method() == layers.MethodSet {
		return append(dst, "reset"...)
	}
	const mostCounters = 6
	list := pairList{frame: f, dst: dst, room: mostCounters, keep: isTellingCounter}
	switch list.add(r, selection{}); {
	case len(list.dst) > len(dst):
		return list.dst
	case r.layout == field.PortCounters:
		return append(dst, "no errors"...)
	}
	return append(dst, "all zero"...)
}

func isTellingCounter(wire *field.Field, v Value) bool {
	isTraffic := wire.Parent == field.PortCountersExtended && strings.HasSuffix(wire.Label, "Pkts") ||
		wire.Parent == field.PortCounters && (strings.HasSuffix(wire.Label, "Pkts") || strings.HasSuffix(wire.Label, "Data"))
	return wire.Counter && v.Uint != 0 && (!isTraffic || wire.Saturated(v.Uint))
}

// pairList writes Label=value for the fields that keep accepts, while there is room.
type pairList struct {
	frame *Frame
	dst   []byte
	keep  func(*field.Field, Value) bool
	room  int
	added int
}

func (l *pairList) add(r region, selected selection) {
	fields := planOf(r.layout).fields
	for j := range fields {
		wire := &fields[j]
		for i := 0; i < wire.Count && l.added <= l.room && wire.Present(r.data, i); i++ {
			if !selected.includes(wire.Field, r.data, i) {
				continue
			}
			if wire.Kind == field.Struct {
				l.add(r.element(wire.Field, i), selected.inside(wire.Field))
			} else if v := l.frame.valueOf(&r, wire.Field, i); l.keep(wire.Field, v) {
				l.addPair(wire, i, v)
			}
		}
	}
}

func (l *pairList) addPair(wire *fieldPlan, i int, v Value) {
	if l.added++; l.added > 1 {
		l.dst = append(l.dst, ", "...)
	}
	if l.added > l.room {
		l.dst = append(l.dst, "…"...)
		return
	}
	l.dst = append(l.dst, wire.Label...)
	if wire.Count > 1 {
		l.dst = append(appendNumber(l.dst, "[", uint64(i)), ']')
	}
	l.dst = l.frame.appendGist(append(l.dst, '='), wire, v)
}

// appendGist appends a value in its shortest telling form.
func (f *Frame) appendGist(dst []byte, wire *fieldPlan, v Value) []byte {
	switch {
	case wire.Format != nil && !wire.Secret:
		return wire.Format(dst, v.Uint)
	case wire.valueType == TypeText && !wire.Secret:
		return text.AppendQuoted(dst, v.Bytes)
	}
	return appendSaturation(f.appendPlain(dst, wire.notation, v, MaskKeys), wire.Field, v)
}

func appendSaturation(dst []byte, wire *field.Field, v Value) []byte {
	if wire.Saturated(v.Uint) {
		return append(dst, " (saturated)"...)
	}
	return dst
}
