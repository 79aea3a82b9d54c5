package dissect

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/internal/wire/field"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// computedFields lists every field that no layout declares.
var computedFields = sync.OnceValue(func() []*Field {
	return slices.Concat(kindFields, frameFields, madFields, analysisFields, columnFields, dataFields, transportFields, addressFields(), otherFields)
})

// reader computes a field's only value, if the frame has one.
type reader = func(*Frame) (Value, bool)

func number(get func(*Frame) uint64) reader {
	return func(f *Frame) (Value, bool) { return Value{Uint: get(f)}, true }
}

// nonZero reads a number whose zero means unknown.
func nonZero(get func(*Frame) uint64) reader {
	return func(f *Frame) (Value, bool) {
		v := get(f)
		return Value{Uint: v}, v != 0
	}
}

func boolean(get func(*Frame) bool) reader {
	return number(func(f *Frame) uint64 {
		if get(f) {
			return 1
		}
		return 0
	})
}

// written reads text that is absent when empty.
func written(write func(f *Frame, dst []byte) []byte) reader {
	return func(f *Frame) (Value, bool) {
		f.scratch = write(f, f.scratch[:0])
		return Value{Bytes: f.scratch}, len(f.scratch) > 0
	}
}

func str(get func(*Frame) string) reader {
	return written(func(f *Frame, dst []byte) []byte { return append(dst, get(f)...) })
}

func ofMAD(read reader) reader {
	return func(f *Frame) (Value, bool) {
		if !f.IsMAD() {
			return Value{}, false
		}
		return read(f)
	}
}

// kind makes a bare word that selects some MADs. Its value is the MAD's bytes.
func kind(name, doc string, is func(*Frame) bool, aliases ...string) *Field {
	return &Field{Name: name, Doc: doc, Aliases: aliases, Type: TypeBytes, read: func(f *Frame) (Value, bool) {
		if !f.IsMAD() || !is(f) {
			return Value{}, false
		}
		return f.madRegion().value(), true
	}}
}

// frameKind is like kind for any frame, and has all its bytes as the value.
func frameKind(name, doc string, is func(*Offsets) bool) *Field {
	return &Field{Name: name, Doc: doc, Type: TypeBytes, read: func(f *Frame) (Value, bool) {
		return f.frameRegion().value(), is(&f.Offsets)
	}}
}

func inClass(class layers.Class) func(*Frame) bool {
	return func(f *Frame) bool { return f.Class() == class && !f.IsOmniPath() }
}

var kindFields = []*Field{
	frameKind("frame", "Any packet.", func(*Offsets) bool { return true }),
	frameKind("infiniband", "An InfiniBand or RoCE packet.", func(o *Offsets) bool { return o.LRH != Absent || o.BTH != Absent }),
	kind("mad", "Any management datagram.", func(*Frame) bool { return true }, "infiniband.mad"),
	kind("smp", "Subnet management, with either routing.", func(f *Frame) bool { return f.Class().IsSMP() && !f.IsOmniPath() }),
	kind("smp.directed", "Subnet management by directed route.", (*Frame).isDirected, "infiniband.smpdirected"),
	kind("smp.lid_routed", "Subnet management by LID.", inClass(layers.ClassSMP), "infiniband.smplid"),
	kind("sa", "Subnet administration.", inClass(layers.ClassSA), "infiniband.sa"),
	kind("pm", "Performance management.", inClass(layers.ClassPM)),
	kind("cm", "Connection management.", inClass(layers.ClassCM)),
	kind("cc", "Congestion control.", inClass(layers.ClassCC)),
	kind("bm", "Baseboard management.", inClass(layers.ClassBM)),
	kind("devmgt", "Device management.", inClass(layers.ClassDevMgt)),
	kind("snmp", "SNMP tunnelling.", inClass(layers.ClassSNMP)),
	kind("vendor", "A vendor's class, in either range.", func(f *Frame) bool { return f.Class().IsVendor() }, "infiniband.vendor"),
	kind("trap", "A Trap or its TrapRepress.", func(f *Frame) bool {
		return f.Method() == layers.MethodTrap || f.Method() == layers.MethodTrapRepress
	}),
	kind("rmpp", "Part of an RMPP transfer.", func(f *Frame) bool { return f.rmpp() != nil }),
	kind("roce", "A MAD sent over Ethernet.", (*Frame).isRoCE),
	kind("opa", "An Omni-Path MAD.", (*Frame).IsOmniPath),
	kind("request", "A MAD that answers no other.", func(f *Frame) bool { return !f.Method().IsResponse() }),
	kind("response", "A MAD whose method is a response.", func(f *Frame) bool { return f.Method().IsResponse() }),
	{Name: "error", Doc: "A failure: a status, a CM reject, an RMPP stop or abort, an event, a malformed MAD or a fatal NAK.", Type: TypeBytes,
		read: func(f *Frame) (Value, bool) {
			if f.IsMAD() {
				return f.madRegion().value(), f.IsFailure()
			}
			return f.frameRegion().value(), f.IsFailure()
		}},
}

func namesOf[T interface {
	~uint8
	String() string
}](values ...T) (names []field.Name) {
	for _, v := range values {
		names = append(names, field.Name{Value: uint64(v), Name: v.String()})
	}
	return names
}

// frameFields are what the capture says of a packet, in the order of the tree.
var frameFields = []*Field{
	{Name: "frame.number", Label: "Number", Doc: "The packet's place in the capture, from 1.",
		read: number(func(f *Frame) uint64 { return f.Number })},
	{Name: "frame.time", Label: "Time", Doc: "When the packet was captured.", Type: TypeTime,
		read: number(func(f *Frame) uint64 { return uint64(f.Timestamp) })},
	{Name: "frame.time_relative", Label: "Since the first packet", Doc: "Time since the first packet.", Type: TypeDuration,
		read: number(func(f *Frame) uint64 { return uint64(f.Timestamp - f.Start) })},
	{Name: "frame.len", Label: "Length", Doc: "Bytes on the wire.",
		read: number(func(f *Frame) uint64 { return uint64(max(f.Length, len(f.Data)) - f.packetStart()) })},
	{Name: "frame.interface", Aliases: []string{"frame.interface_name"}, Label: "Interface", Type: TypeText, AnyCase: true,
		Doc: "Where the packet was captured, such as node01/mlx5_0:1.", read: str(func(f *Frame) string { return f.Origin.Name })},
	{Name: "frame.direction", Aliases: []string{"frame.packet_flags_direction"}, Label: "Direction",
		Doc: "Whether the capturing host received (1, in) or sent (2, out) the packet.", Names: namesOf(pcapng.DirectionIn, pcapng.DirectionOut),
		read: nonZero(func(f *Frame) uint64 { return uint64(f.Direction) })},
	{Name: "frame.drops", Aliases: []string{"frame.drop_count"}, Label: "Dropped before",
		Doc: "Packets that the capture lost just before this one.", read: nonZero((*Frame).Lost)},
	{Name: "frame.comment", Label: "Comment", Doc: "The packet's comments.", Type: TypeText, read: written((*Frame).appendComments)},
	{Name: "process.pid", Label: "Process ID", Doc: "The process that sent the MAD.",
		read: nonZero(func(f *Frame) uint64 { return uint64(f.Notes().PID) })},
	{Name: "process.name", Label: "Process", Doc: "The name of the process that sent the MAD.", Type: TypeText, AnyCase: true,
		read: written(func(f *Frame, dst []byte) []byte { return append(dst, f.Notes().Comm...) })},
	{Name: "event", Label: "Event", Doc: "The record is no packet, but a time-out (1) or a failed send (2).",
		Names: namesOf(capmeta.EventTimeout, capmeta.EventSendError), read: nonZero(func(f *Frame) uint64 { return uint64(f.Notes().Event) })},
	{Name: "event.errno", Label: "Errno", Doc: "Why the kernel refused the send.",
		read: nonZero(func(f *Frame) uint64 { return uint64(f.Notes().Errno) })},
	{Name: "event.wc_status", Label: "Completion status", Doc: "The completion status of the failed send.",
		read: nonZero(func(f *Frame) uint64 { return uint64(f.Notes().WCStatus) })},
	{Name: "mad.local", Label: "Local", Doc: "The SMP never reached the wire.", Type: TypeBool, Switch: true,
		read: ofMAD(boolean(func(f *Frame) bool { return f.Notes().Local }))},
}

// madFields put the MAD into words, for JSON and columns.
var madFields = []*Field{
	ownWords(&Field{Name: "mad.class_name", Label: "Class", Doc: "The class in words.", Type: TypeText,
		read: ofMAD(written((*Frame).AppendClass))}, shortClassNames),
	ownWords(&Field{Name: "mad.method_name", Label: "Method", Doc: "The method in words.", Type: TypeText,
		read: ofMAD(written((*Frame).appendMethod))}, methodNames),
	ownWords(&Field{Name: "mad.attr_name", Label: "Attribute", Doc: "The attribute in words.", Type: TypeText,
		read: ofMAD(written((*Frame).appendAttribute))}, attributeNames),
	{Name: "mad.status_text", Label: "Status", Doc: "A status other than success, in words.", Type: TypeText, AnyCase: true,
		read: ofMAD(written((*Frame).appendStatus))},
	{Name: "mad.malformed", Aliases: []string{"_ws.malformed", "malformed"}, Label: "Malformed", Doc: "What is wrong with the MAD.", Type: TypeText,
		read: written((*Frame).AppendProblem)},
	{Name: "mad.truncated", Label: "Truncated", Doc: "The capture holds only part of the MAD.", Type: TypeBool, Switch: true,
		read: ofMAD(boolean((*Frame).IsCut))},
	{Name: "mad.layout_assumed", Label: "Layout assumed", Doc: "No earlier packet told which of the attribute's layouts is meant.",
		Type: TypeBool, Switch: true, Need: NeedHistory, read: ofMAD(boolean((*Frame).isAssumed))},
	{Name: "portinfo.link", Label: "Link", Doc: "The active width and speed, such as 4x HDR, 200 Gb/s.", Type: TypeText, AnyCase: true,
		read: ofMAD(written((*Frame).appendLink))},
	{Name: "sa.record_count", Label: "Records", Doc: "The number of whole records in a table.", read: ofMAD((*Frame).recordCount)},
}

func (f *Frame) recordCount() (Value, bool) {
	if !f.isTable() {
		return Value{}, false
	}
	var p payload
	if f.findPayload(&p); p.form != formTable {
		return Value{}, false
	}
	return Value{Uint: uint64(p.wholeRecords())}, true
}

func derived(need Need, f *Field) *Field {
	f.Need, f.Derived = need, true
	if strings.HasPrefix(f.Name, "mad.") {
		f.read = ofMAD(f.read)
	}
	return f
}

func hasFlag(flag FactFlags) reader {
	return boolean(func(f *Frame) bool { return f.Facts.Flags&flag != 0 })
}

// analysisFields are the Facts, in the order of the tree.
var analysisFields = []*Field{
	nodeName(source), nodeGUID(source), nodePort(source), nodeName(destination), nodeGUID(destination), nodePort(destination),
	derived(NeedHistory, &Field{Name: "mad.transaction", Label: "Transaction", Doc: "The first frame of the exchange that the MAD belongs to.",
		read: nonZero(func(f *Frame) uint64 { return f.Facts.Transaction })}),
	derived(NeedHistory, &Field{Name: "cm.connection", Label: "Connection", Doc: "The first frame of the connection that the packet belongs to.",
		read: nonZero(func(f *Frame) uint64 { return f.Facts.Connection })}),
	derived(NeedHistory, &Field{Name: "cm.service", Label: "Service", Doc: "The ServiceID of the packet's connection.", Hex: true, Bits: 64,
		read:    nonZero(func(f *Frame) uint64 { return f.Facts.ServiceID }),
		meaning: func(dst []byte, _ *Frame, v uint64) []byte { return layers.ServiceID(v).AppendTo(dst) }}),
	derived(NeedHistory, &Field{Name: "cm.port", Label: "Port", Doc: "The RDMA-CM port number of the packet's connection.", Bits: 16,
		read: func(f *Frame) (Value, bool) {
			_, port, ok := layers.ServiceID(f.Facts.ServiceID).Port()
			return Value{Uint: uint64(port)}, ok
		}}),
	derived(NeedHistory, ownWords(&Field{Name: "cm.protocol", Label: "Protocol", Doc: "The upper-layer protocol of the packet's connection.", Type: TypeText,
		read: func(f *Frame) (Value, bool) {
			f.scratch = f.Facts.Protocol.AppendTo(f.scratch[:0])
			return Value{Bytes: f.scratch}, f.Facts.Protocol > layers.ProtocolNone
		}}, protocolNames)),
	derived(NeedHistory, &Field{Name: "mad.request_in", Label: "Request in frame", Doc: "The frame that this one answers.",
		read: nonZero(func(f *Frame) uint64 { return f.Facts.RequestIn })}),
	derived(NeedLookahead, &Field{Name: "mad.response_in", Label: "Response in frame", Doc: "The frame that answers this one.",
		read: nonZero(func(f *Frame) uint64 { return f.Facts.ResponseIn })}),
	derived(NeedLookahead, &Field{Name: "mad.latency", Label: "Latency", Doc: "From the last attempt of a request to its response; both have it.",
		Type: TypeDuration, read: func(f *Frame) (Value, bool) {
			return Value{Uint: uint64(f.Facts.Latency)}, f.Facts.Flags&HasLatency != 0
		},
		meaning: func(dst []byte, _ *Frame, v uint64) []byte { return AppendDuration(dst, time.Duration(v)) }}),
	derived(NeedHistory, &Field{Name: "mad.retry", Label: "Retry", Doc: "How often the same MAD was sent before.", Switch: true,
		read: number(func(f *Frame) uint64 { return uint64(f.retries()) })}),
	derived(NeedLookahead, &Field{Name: "mad.unanswered", Label: "Unanswered", Doc: "The request provably got no response.",
		Type: TypeBool, Switch: true, read: hasFlag(Unanswered)}),
	derived(NeedHistory, &Field{Name: "mad.duplicate", Label: "Duplicate", Doc: "The same MAD was already captured at its other end.",
		Type: TypeBool, Switch: true, read: hasFlag(Duplicate)}),
}

// otherFields are for filters and columns only.
var otherFields = []*Field{
	{Name: "frame.time_epoch", Label: "Epoch time", Doc: "Seconds since 1970.", Type: TypeDuration,
		read: number(func(f *Frame) uint64 { return uint64(f.Timestamp) })},
	{Name: "frame.time_delta", Label: "Delta", Doc: "Time since the packet before.", Type: TypeDuration,
		read: number(func(f *Frame) uint64 { return uint64(f.Timestamp - cmp.Or(f.Previous, f.Timestamp)) })},
	{Name: "frame.cap_len", Label: "Captured length", Doc: "Bytes in the capture.",
		read: number(func(f *Frame) uint64 { return uint64(len(f.Data) - f.packetStart()) })},
	{Name: "frame.interface_id", Label: "Interface number", Doc: "The interface's place in the capture, from 0.",
		read: number(func(f *Frame) uint64 { return uint64(f.Interface) })},
	{Name: "frame.host", Label: "Host", Doc: "The host that captured the packet.", Type: TypeText, AnyCase: true,
		read: str(func(f *Frame) string { return f.Origin.Host })},
	{Name: "frame.device", Label: "Device", Doc: "The RDMA device that captured the packet.", Type: TypeText, AnyCase: true,
		read: str(func(f *Frame) string { return f.Origin.Device })},
	{Name: "frame.port", Label: "Device port", Doc: "The port of that device.",
		read: nonZero(func(f *Frame) uint64 { return uint64(f.Origin.Port) })},
	{Name: "cm.req.port", Aliases: []string{"infiniband.cm.req.serviceid.dport"}, Label: "Port", Doc: "The RDMA-CM port that a REQ asks for.", Bits: 16,
		read: ofMAD(func(f *Frame) (Value, bool) {
			_, port, ok := f.service().Port()
			return Value{Uint: uint64(port)}, ok && f.Class() == layers.ClassCM && f.AttributeID() == layers.AttrREQ && !f.IsOmniPath()
		})},
	{Name: "smp.route", Label: "Route", Doc: "The directed route, such as 0,1,5.", Type: TypeRoute, read: ofMAD(func(f *Frame) (Value, bool) {
		return Value{Bytes: f.route()}, f.isDirected() && f.route() != nil
	})},
}

// dataFields stand in for a payload that has no layout.
var dataFields = []*Field{{
	Name: "mad.data", Aliases: []string{"infiniband.mad.data"}, Label: "Data", Type: TypeBytes,
	Doc: "The bytes after the headers; of the whole transfer, in the segment that completes one.",
	read: ofMAD(func(f *Frame) (Value, bool) {
		var p payload
		f.findPayload(&p)
		return p.value(), len(p.data) > 0
	}),
}}

func column(name, label, doc string, write func(*Frame, []byte) []byte) *Field {
	return &Field{
		Name: name, Aliases: []string{"_ws.col." + label}, Label: label, Doc: doc,
		Type: TypeText, Need: NeedHistory, write: write, read: written(write),
	}
}

// columnFields are the parts of a frame's line.
var columnFields = []*Field{
	column("col.source", "Source", "The source, as on the packet's line.", (*Frame).AppendSource),
	column("col.destination", "Destination", "The destination, as on the packet's line.", (*Frame).AppendDestination),
	column("col.info", "Info", "The rest of the packet's line.", (*Frame).AppendSummary),
}

// packetStart skips the ERF header, which Wireshark does not count as bytes of the frame.
func (f *Frame) packetStart() int {
	if f.Offsets.ERF == Absent {
		return 0
	}
	return max(f.Offsets.LRH, f.Offsets.Ethernet, ibwire.ERFSize)
}

func (f *Frame) appendComments(dst []byte) []byte {
	for i, comment := range f.Comments {
		if i > 0 {
			dst = append(dst, "; "...)
		}
		dst = append(dst, comment...)
	}
	return dst
}
