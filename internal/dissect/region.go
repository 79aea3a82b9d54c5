package dissect

import (
	"bytes"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/field"
	"github.com/madcap-ib/madcap/internal/ibwire"
)

// Buffer names one of the runs of bytes that a frame's fields lie in.
type Buffer uint8

// The buffers.
const (
	InFrame       Buffer = iota // Frame.Data
	InReassembled               // Frame.Reassembled
)

// Range is a run of bits in a buffer, counted from the top bit of its first byte.
type Range struct {
	Buffer    Buffer
	Bit, Bits int
}

// Bytes returns the bounds of the bytes that the range touches.
func (r Range) Bytes() (start, end int) { return r.Bit / 8, (r.Bit + r.Bits + 7) / 8 }

// Bytes returns the bytes of a buffer.
func (f *Frame) Bytes(buffer Buffer) []byte {
	if buffer == InReassembled {
		return f.Reassembled
	}
	return f.Data
}

// region is some bytes of a frame together with the layout that describes
// them. Fields, the tree, JSON and redaction all see a frame as regions.
type region struct {
	// layout is nil for bytes whose meaning is unknown.
	layout *field.Layout
	// data ends early where the capture does.
	data   []byte
	offset int
	buffer Buffer
}

// part returns the region of a layout that starts at a byte of r.
func (r region) part(layout *field.Layout, at int) region {
	return r.slice(layout, at, layout.Size)
}

func (r region) slice(layout *field.Layout, at, size int) region {
	start, end := min(at, len(r.data)), min(at+size, len(r.data))
	return region{layout, r.data[start:end], r.offset + at, r.buffer}
}

// element returns the region of element i of a field made of whole bytes.
func (r region) element(f *field.Field, i int) region {
	return r.slice(f.Layout, f.Bit(i)/8, f.Width/8)
}

func (r region) bits(bit, bits int) Range { return Range{r.buffer, 8*r.offset + bit, bits} }

func (r region) extent() Range { return r.bits(0, 8*len(r.data)) }

func (f *Frame) frameRegion() region { return region{data: f.Data} }

func (f *Frame) madRegion() region { return region{data: f.MAD[:f.Captured], offset: f.Offsets.MAD} }

// linkHeaders yields the headers that come before the MAD.
func (f *Frame) linkHeaders(yield func(region) bool) {
	for i, at := range f.Offsets.ofLinkHeaders() {
		if at != Absent && !yield(f.frameRegion().part(linkLayouts[i], at)) {
			return
		}
	}
}

func (o *Offsets) ofLinkHeaders() [len(linkLayouts)]int {
	return [...]int{o.ERF, o.Ethernet, o.VLAN, o.IPv4, o.IPv6, o.UDP, o.LRH, o.GRH, o.BTH, o.DETH}
}

var linkLayouts = [...]*field.Layout{
	field.ERF, ethernetLayout, vlanLayout, ipv4Layout, ipv6Layout, udpLayout, field.LRH, field.GRH, field.BTH, field.DETH,
}

// madHeaders returns the layouts of the MAD's headers, the common one first.
func (f *Frame) madHeaders() []field.Part {
	headers := field.ClassOf(f.Class()).Headers
	if f.IsOmniPath() {
		return headers[:1]
	}
	return headers
}

// form says how a payload's bytes are to be read.
type form uint8

const (
	formNothing form = iota // an RMPP ACK, STOP or ABORT
	formSingle              // one attribute
	formTable               // SA records
	formSegment             // bytes from the middle of an RMPP transfer
)

// payload is what follows a MAD's headers, or the whole of the RMPP transfer
// that the MAD completes.
type payload struct {
	region
	attribute *field.Attribute
	form      form
	// stride is the distance between the records of a table.
	stride    int
	selection selection
}

// findPayload fills in p, which must be zero.
func (f *Frame) findPayload(p *payload) {
	p.form = formSingle
	if f.IsOmniPath() {
		p.region = f.madRegion().slice(nil, ibwire.CommonHeaderSize, MADSize)
		return
	}
	class := field.ClassOf(f.Class())
	p.attribute = f.attribute()
	offset, size := class.Data(p.attribute)
	p.data, p.offset = f.MAD[min(offset, f.Captured):min(offset+size, f.Captured)], f.Offsets.MAD+offset
	if class.RMPP {
		f.applyRMPP(p, class)
	}
	p.layout = f.layoutOf(p.attribute, p.data)
	if f.Class() == layers.ClassSA && p.form == formSingle {
		f.applySA(p)
	}
}

func (f *Frame) applyRMPP(p *payload, class *field.Class) {
	rmpp := f.rmpp()
	switch {
	case rmpp == nil:
	case rmpp.isControl():
		p.form = formNothing
	case f.Reassembled != nil:
		p.region = region{data: f.Reassembled, buffer: InReassembled}
	default:
		size := int64(rmpp.length()) - int64(class.DataOffset-ibwire.RMPPPayloadAt)
		if rmpp.isLast() && size >= 0 && size < int64(len(p.data)) {
			p.data = p.data[:size]
		}
		if rmpp.segment() > 1 {
			p.form = formSegment
		}
	}
}

// applySA tells tables from queries. A refusal is a copy of its query.
func (f *Frame) applySA(p *payload) {
	switch {
	case f.isTable() && f.Status() == 0 || f.isTable() && len(p.data) == 0:
		p.form, p.stride = formTable, f.stride(p.layout)
		// Without a length, only a record size of zero says that a table is empty.
		if f.recordSize() == 0 && isZero(p.data) {
			p.data = nil
		}
	case p.layout == nil || p.layout == field.InformInfo: // which has components only inside its record
	case planOf(p.layout).hasComponents && (!f.Method().IsResponse() || f.Status() != 0):
		p.selection = selection{f.componentMask(), true}
	}
}

// stride is never zero: it falls back on the layout where the header is silent.
func (f *Frame) stride(layout *field.Layout) int {
	switch size := f.recordSize(); {
	case size > 0:
		return size
	case layout != nil:
		return (layout.Size + 7) &^ 7
	}
	return MADSize
}

func (f *Frame) layoutOf(attribute *field.Attribute, data []byte) *field.Layout {
	if f.Facts.Flags&RSFECCounters != 0 && hasCounterVariants(attribute) {
		return attribute.Layouts[1]
	}
	return attribute.Layout(data)
}

func hasCounterVariants(a *field.Attribute) bool {
	return a != nil && a.Class == layers.ClassPM && a.ID == layers.AttrPortExtendedSpeedsCounters
}

// isAssumed reports whether the payload's layout is only a guess.
func (f *Frame) isAssumed() bool {
	return hasCounterVariants(f.attribute()) && f.Facts.Flags&(PlainCounters|RSFECCounters) == 0
}

// isBlank reports whether the payload is the empty space of a Get request.
func (f *Frame) isBlank(p *payload) bool {
	return f.Method() == layers.MethodGet && !p.selection.partial && isZero(p.data)
}

// records counts the records in a table, of which the last may be partial.
func (p *payload) records() int { return (len(p.data) + p.stride - 1) / p.stride }

// wholeRecords is like records, without one that is cut short.
func (p *payload) wholeRecords() int {
	whole := len(p.data) / p.stride
	if p.layout != nil && len(p.data)%p.stride >= p.layout.Size {
		whole++
	}
	return whole
}

func (p *payload) record(i int) region { return p.slice(p.layout, i*p.stride, p.stride) }

// holdsLayouts reports whether other layouts may lie within the field.
func holdsLayouts(f *field.Field) bool {
	return f.Content == field.TrapData || f.Content == field.PrivateData
}

// contents is room for the layouts that one field can hold.
type contents [4]region

// contents returns the trap details or CM private data within a field of r.
func (f *Frame) contents(room *contents, r region, holder *field.Field) []region {
	inside, found := r.element(holder, 0), room[:0]
	if holder.Content == field.TrapData {
		if layout := field.TrapDetails(r.data); layout != nil {
			found = append(found, inside.part(layout, 0))
		}
		return found
	}
	var parts [len(room)]field.Part
	for _, part := range field.AppendPrivateData(parts[:0], f.AttributeID(), f.service(), inside.data) {
		found = append(found, inside.part(part.Layout, part.Offset))
	}
	return found
}

// selection says which fields of a region count. In an SA query only those do
// that the component mask names.
type selection struct {
	mask    uint64
	partial bool
}

// includes reports whether element i of a field in data counts. A field that
// no mask bit stands for counts if the sender filled it in.
func (s selection) includes(f *field.Field, data []byte, i int) bool {
	switch {
	case !s.partial:
		return true
	case f.Mask != 0:
		return f.Selected(s.mask, i)
	case f.Kind.Numeric():
		return f.Present(data, i) && f.Uint(data, i) != 0
	}
	return !isZero(f.Bytes(data, i))
}

// inside returns the selection within a Struct that s includes.
func (s selection) inside(f *field.Field) selection {
	if !s.partial || f.Mask&(f.Mask-1) == 0 || !planOf(f.Layout).hasComponents {
		return selection{}
	}
	return selection{f.InnerMask(s.mask), true}
}

var zeros [MADSize]byte

func isZero(data []byte) bool {
	for len(data) > 0 {
		n := min(len(data), len(zeros))
		if !bytes.Equal(data[:n], zeros[:n]) {
			return false
		}
		data = data[n:]
	}
	return true
}
