// Package decode finds the management datagram in a captured frame and shows it
// as madview does: as a line, as a tree, as JSON and as named fields.
//
// It looks at one frame at a time, so it neither names nodes nor joins RMPP
// segments. For typed access to each header and attribute, and for crafting
// MADs, see package [github.com/madcap-ib/madcap/decode/layers].
package decode

import (
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/pcapng"
)

// Packet is a decoded frame. One Packet serves all the frames of a capture, and
// its Append methods allocate nothing. Call Decode before any other method, and
// use it from one goroutine at a time.
type Packet struct {
	// ShowKeys puts M_Keys, SM_Keys and other keys into text, which otherwise masks them.
	ShowKeys bool

	frame dissect.Frame
	// origins holds the interfaces met so far, by index.
	origins map[int]*origin
}

// origin is an interface with the description from which it was parsed.
type origin struct {
	capmeta.Interface
	description string
}

// Decode makes p stand for a packet that was captured on an interface. Only the
// interface's LinkType is needed; its name and description fill frame.interface,
// frame.host, frame.device and frame.port. frame.time_relative counts from the
// first packet that p decoded, and frame.time_delta from the one before.
//
// Decode copies no bytes, so p is valid only as long as packet.Data is. Anything
// may be decoded: what is cut short or malformed is shown as far as it goes.
func (p *Packet) Decode(packet *pcapng.Packet, from pcapng.Interface) {
	f := &p.frame
	if f.Origin == nil {
		f.Start = packet.Timestamp
	}
	f.Previous = f.Timestamp
	f.Packet, f.Number, f.Origin = *packet, uint64(packet.Number), p.originOf(packet.Interface, from)
	f.Locate(from.LinkType)
}

func (p *Packet) originOf(index int, from pcapng.Interface) *capmeta.Interface {
	known := p.origins[index]
	if known == nil || known.Name != from.Name || known.description != from.Description {
		if p.origins == nil {
			p.origins = map[int]*origin{}
		}
		known = &origin{capmeta.ParseInterface(from), from.Description}
		p.origins[index] = known
	}
	known.LinkType = from.LinkType
	return &known.Interface
}

// Reset readies p for another capture, whose times count from its own first
// packet. ShowKeys stays.
func (p *Packet) Reset() { *p = Packet{ShowKeys: p.ShowKeys} }

// MAD returns what was captured of the MAD's 256 bytes, or nil if the packet is no MAD.
func (p *Packet) MAD() []byte {
	if !p.frame.IsMAD() {
		return nil
	}
	return p.frame.MAD[:p.frame.Captured]
}

// Malformed says what is wrong with the MAD, or returns "".
func (p *Packet) Malformed() string { return string(p.frame.AppendProblem(nil)) }

// AppendSummary appends one line for people, without a newline. Its wording may
// change between releases.
func (p *Packet) AppendSummary(dst []byte) []byte {
	f := &p.frame
	dst = f.AppendDestination(append(f.AppendSource(dst), " → "...))
	return f.AppendSummary(append(dst, ' '))
}

// String returns the text of AppendSummary.
func (p *Packet) String() string { return string(p.AppendSummary(nil)) }

// AppendJSON appends an object with a member for each field that the packet has.
func (p *Packet) AppendJSON(dst []byte) []byte { return p.frame.AppendJSON(dst, p.keys()) }

func (p *Packet) keys() dissect.Keys { return dissect.Keys(p.ShowKeys) }

// Node is one line of a packet's tree: a header, a field or a remark.
type Node struct {
	// Text is the line for people, escaped for a terminal.
	Text string
	// Field is the name that Lookup takes, or empty.
	Field string
	// Offset and Width place the node in the packet's data, in bits from the top
	// bit of the first byte. Width is zero for what the bytes do not hold.
	Offset, Width int
	Children      []Node
}

// Tree returns all that is known of the packet, header by header.
func (p *Packet) Tree() []Node { return publish(p.frame.Tree(p.keys())) }

func publish(nodes []*dissect.Node) []Node {
	var public []Node
	for _, n := range nodes {
		public = append(public, Node{n.Label + n.Separator + n.Value, n.Field, n.Range.Bit, n.Range.Bits, publish(n.Children)})
	}
	return public
}
