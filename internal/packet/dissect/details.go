package dissect

import (
	"bytes"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// appendDetails appends what a summary says after the method and attribute:
// what the modifier picks, any failure, then what matters in the payload.
func (f *Frame) appendDetails(dst []byte) []byte {
	var p payload
	f.findPayload(&p)
	rmpp := f.rmpp()
	if rmpp != nil && f.lacksRMPPHeader() {
		rmpp = nil // The bytes may be a key.
	}
	if rmpp != nil && rmpp.isControl() {
		return f.appendFailure(appendRMPPControl(dst, rmpp))
	}
	if dst = f.appendSubject(dst, &p.region); rmpp != nil {
		dst = appendSegment(dst, rmpp)
	}
	dst = f.appendFailure(f.appendVia(dst))
	if f.Method() == layers.MethodGet && !p.selection.partial && rmpp == nil {
		return dst
	}

	dst = dropLoneColon(f.appendPayload(append(dst, colon...), &p), len(dst))
	if f.isAssumed() && f.Method().IsResponse() && f.Status() == 0 {
		dst = append(dst, " (plain layout assumed)"...)
	}
	return dst
}

// appendPlainDetails is appendDetails for most MADs: those that tell of no failure,
// and whose operation has a layout.
//
//go:noinline
func (f *Frame) appendPlainDetails(dst []byte, o *operation) []byte {
	var r region // A literal would be built elsewhere and copied.
	r.layout, r.data, r.offset = o.layout, f.MAD[o.start:o.end], f.Offsets.MAD+int(o.start)
	if dst = f.appendVia(f.appendSubject(dst, &r)); f.Method() == layers.MethodGet {
		return dst
	}
	return dropLoneColon(f.appendBrief(append(dst, colon...), r), len(dst))
}

const colon = ": "

// dropLoneColon takes back the colon at start if nothing follows it.
func dropLoneColon(dst []byte, start int) []byte {
	if len(dst) == start+len(colon) {
		return dst[:start]
	}
	return dst
}

// appendVia appends a request's directed route. The address column shows that only
// until its end has a name.
func (f *Frame) appendVia(dst []byte) []byte {
	if f.isReturning() || !f.isDirected() {
		return dst
	}
	if route := f.route(); len(route) > 1 && f.nodeName(destination) != "" {
		return appendRoute(append(dst, " via "...), route)
	}
	return dst
}

// AppendContents appends only the summary of a MAD's attribute or table, with
// which the message of a response ends.
func (f *Frame) AppendContents(dst []byte) []byte {
	if !f.IsMAD() || !f.hasHeader() {
		return dst
	}
	if rmpp := f.rmpp(); rmpp != nil && rmpp.isControl() {
		return dst
	}
	var p payload
	f.findPayload(&p)
	return f.appendPayload(dst, &p)
}

func (f *Frame) appendFailure(dst []byte) []byte {
	if f.Status() == 0 {
		return dst
	}
	dst = appendHex(append(dst, " status "...), uint64(f.Status()), 16)
	return append(f.appendStatus(append(dst, " ("...)), ')')
}

func appendRMPPControl(dst []byte, rmpp rmppHeader) []byte {
	dst = layers.RMPPType(rmpp.kind()).AppendTo(append(dst, " RMPP "...))
	if rmpp.kind() == ibwire.RMPPAck {
		dst = appendNumber(dst, " of segment ", uint64(rmpp.segment()))
		return appendNumber(dst, ", window to ", uint64(rmpp.length()))
	}
	return layers.RMPPStatus(rmpp.status()).AppendTo(append(dst, ": "...))
}

// appendSegment places a MAD within a transfer of several segments.
func appendSegment(dst []byte, rmpp rmppHeader) []byte {
	if rmpp.kind() != ibwire.RMPPData || rmpp.isFirst() && rmpp.isLast() {
		return dst
	}
	dst = appendNumber(dst, " segment ", uint64(rmpp.segment()))
	const perSegment = MADSize - ibwire.RMPPPayloadAt
	switch {
	case rmpp.isLast():
		return appendNumber(dst, " of ", uint64(rmpp.segment()))
	case rmpp.isFirst() && rmpp.length() > perSegment:
		return appendNumber(dst, " of ", (uint64(rmpp.length())+perSegment-1)/perSegment)
	}
	return dst
}

// appendSubject says which port or block a MAD is about.
func (f *Frame) appendSubject(dst []byte, r *region) []byte {
	modifier := uint64(f.Modifier())
	low, high := modifier&0xffff, modifier>>16
	switch r.layout {
	case field.PortInfo, field.PortInfoExtended, field.MellanoxExtendedPortInfo:
		return f.appendPort(dst, modifier&0xff)
	case field.LinearForwardingTable:
		return appendBlock(dst, " LIDs ", r.layout.Fields[0], f.Modifier())
	case field.MulticastForwardingTable:
		return appendBlock(dst, " MLIDs ", r.layout.Fields[0], f.Modifier())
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
	if r.layout != nil && !f.Class().IsSMP() {
		if port := planOf(r.layout).portSelect; port != nil && port.Present(r.data, 0) {
			dst = f.appendPort(dst, port.Uint(r.data, 0))
		}
	}
	const knowsExtendedSpeeds = 1 << 31
	if modifier != 0 && modifier != knowsExtendedSpeeds && f.Class() != layers.ClassCM {
		dst = appendHex(append(dst, " modifier "...), modifier, 0)
	}
	return dst
}

// appendPort says nothing of port 0, or of the port in the address column.
func (f *Frame) appendPort(dst []byte, port uint64) []byte {
	switch port {
	case 0, uint64(f.Facts.Source.Port), uint64(f.Facts.Destination.Port):
		return dst
	case layers.AllPorts:
		return append(dst, " all ports"...)
	}
	return appendNumber(dst, " port ", port)
}

func (f *Frame) appendPayload(dst []byte, p *payload) []byte {
	isReassembled := p.buffer == InReassembled
	switch {
	case p.form == formSegment || f.rmpp() != nil && f.rmpp().kind() == ibwire.RMPPData && !f.rmpp().isLast() && !isReassembled:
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
	switch {
	case len(r.data) < r.layout.Size && r.layout != field.MultiPathRecord:
		return dst
	case r.layout == field.PortInfo:
		return f.appendPortInfo(dst, (*smpData)(r.data))
	case r.layout == field.LinearForwardingTable:
		return appendRoutes(dst, r.data[:r.layout.Size], f.Modifier(), f.CitedLIDs)
	case r.layout == field.MulticastForwardingTable:
		return appendMulticastRoutes(dst, r.data, f.Modifier())
	case r.layout == field.SLtoVLMappingTable:
		return appendLanes(dst, r.data)
	case r.layout == field.VLArbitrationTable:
		return appendWeights(dst, r.data[:r.layout.Size])
	case r.layout == field.PKeyTable || r.layout == field.GUIDInfo:
		return f.appendEntries(dst, r)
	case r.layout == field.Notice || r.layout == field.SANotice:
		return f.appendNotice(dst, r.part(field.Notice, 0))
	case r.layout == field.LNetReject:
		return appendLNetLimit(f.appendTemplate(dst, r, planOf(r.layout).template), r.data)
	case r.layout == field.NVMeRequest && nvmeRecordFormat.Uint(r.data, 0) != 0:
		return appendNumber(dst, "not NVMe, record format ", nvmeRecordFormat.Uint(r.data, 0))
	}
	switch plan := planOf(r.layout); {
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
	return !wire.Secret && wire.Kind != field.Bytes && !v.isZero(typeOf(wire))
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
