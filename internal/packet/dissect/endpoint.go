package dissect

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"unicode/utf8"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// end picks the source or the destination of a frame.
type end uint8

const (
	source end = iota
	destination
)

func choose[T any](e end, ofSource, ofDestination T) T {
	if e == source {
		return ofSource
	}
	return ofDestination
}

func (e end) suffix() string { return choose(e, "src", "dst") }
func (e end) label() string  { return choose(e, "Source", "Destination") }

func (f *Frame) endpoint(e end) *Endpoint {
	if e == source {
		return &f.Facts.Source
	}
	return &f.Facts.Destination
}

func (f *Frame) nodeName(e end) string {
	if f.copied != nil {
		return f.copied.names[e&1]
	}
	return f.nameOf(f.endpoint(e).Node)
}

func (f *Frame) nameOf(node NodeID) string {
	if node == 0 || f.Names == nil {
		return ""
	}
	return f.Names.NodeName(node)
}

func (f *Frame) nodeGUID(e end) uint64 {
	if f.copied != nil {
		return f.copied.guids[e]
	}
	if node := f.endpoint(e).Node; node != 0 && f.Names != nil {
		return f.Names.NodeGUID(node)
	}
	return 0
}

func (f *Frame) lid(e end) layers.LID {
	from, to := f.LIDs()
	return layers.LID(choose(e, from, to))
}

// address returns the GID or IP address, which is invalid if there is none.
func (f *Frame) address(e end) netip.Addr {
	from, to, ok := f.GIDs()
	if !ok {
		return netip.Addr{}
	}
	return netip.AddrFrom16(choose(e, from, to)).Unmap()
}

// mac returns the Ethernet address, or nil.
func (f *Frame) mac(e end) []byte {
	if f.Offsets.Ethernet == Absent {
		return nil
	}
	return f.Data[f.Offsets.Ethernet+choose(e, 6, 0):][:6]
}

// isRoCE also knows a MAD that was snooped on a RoCE port and given an LRH.
func (f *Frame) isRoCE() bool {
	lacksLIDs := f.Offsets.GRH != Absent && f.lid(source) == 0 && f.lid(destination) == 0
	return f.Offsets.LRH == Absent || lacksLIDs || f.Origin.LinkLayer == capmeta.LinkLayerEthernet
}

// AppendSource appends who sent the frame, fit for a terminal: a node's name
// where that is known, and else a directed route, a LID or an address.
func (f *Frame) AppendSource(dst []byte) []byte {
	dst, _ = f.appendEnd(dst, source)
	return dst
}

// AppendDestination is like AppendSource for the receiver.
func (f *Frame) AppendDestination(dst []byte) []byte {
	dst, _ = f.appendEnd(dst, destination)
	return dst
}

// appendEnds appends both ends with an arrow between them, and returns their width in columns.
func (f *Frame) appendEnds(dst []byte) (_ []byte, width int) {
	dst, from := f.appendEnd(dst, source)
	dst, to := f.appendEnd(append(dst, arrow...), destination)
	return dst, from + arrowWidth + to
}

func (f *Frame) appendEnd(dst []byte, e end) (_ []byte, width int) {
	at, start := f.endpoint(e), len(dst)
	switch name := f.memory().name(at.Node, f.nodeName(e)); {
	case name.isPlain():
		dst = name.plain.appendTo(dst)
	case name.name == "":
		dst = f.appendPlace(dst, e)
	default:
		dst = name.appendToTerminal(dst)
		width = utf8.RuneCount(dst[start:]) - len(dst[start:])
	}
	if at.Port != 0 {
		dst = appendUint8(append(dst, " port "...), at.Port)
	}
	return dst, width + len(dst) - start
}

func (f *Frame) appendPlace(dst []byte, e end) []byte {
	switch {
	case f.IsMAD() && f.isDirected() && f.route() != nil:
		return f.appendDirectedEnd(dst, e)
	case !f.isRoCE():
		return appendNumber(dst, "LID ", uint64(f.lid(e)))
	case f.address(e).IsValid():
		return f.address(e).AppendTo(dst)
	case f.Offsets.Ethernet != Absent:
		return appendMAC(dst, f.mac(e))
	}
	return append(dst, '?')
}

// appendDirectedEnd calls the start of a route DR 0, as infiniband-diags would.
func (f *Frame) appendDirectedEnd(dst []byte, e end) []byte {
	isTarget := (e == destination) != f.isReturning()
	if isTarget {
		return appendRoute(append(dst, "DR "...), f.route())
	}
	if lid := layers.LID(binary.BigEndian.Uint16(f.MAD[ibwire.DrSLIDAt:])); lid.IsUnicast() {
		return appendNumber(dst, "LID ", uint64(lid))
	}
	return append(dst, "DR 0"...)
}

func nodeName(e end) *Field {
	return derived(NeedLookahead, &Field{
		Name: "node." + e.suffix(), Label: e.label() + " node", Doc: choose(e, "The sender's name.", "The receiver's name."),
		Type: TypeText, nodeEnds: []end{e}, read: str(func(f *Frame) string { return f.nodeName(e) }),
	})
}

func nodeGUID(e end) *Field {
	return derived(NeedLookahead, &Field{
		Name: "node." + e.suffix() + "_guid", Label: e.label() + " GUID", Doc: choose(e, "The sender's node GUID.", "The receiver's node GUID."),
		Hex: true, Bits: 64, nodeEnds: []end{e}, read: nonZero(func(f *Frame) uint64 { return f.nodeGUID(e) }),
	})
}

func nodePort(e end) *Field {
	return derived(NeedLookahead, &Field{
		Name: "node." + e.suffix() + "_port", Label: e.label() + " port",
		Doc:  choose(e, "The port of the sending switch that the MAD is about.", "The port of the receiving switch that the MAD is about."),
		Bits: 8, read: nonZero(func(f *Frame) uint64 { return uint64(f.endpoint(e).Port) }),
	})
}

// NamesNode reports whether the field is the name or the GUID of a node.
func (fd *Field) NamesNode() bool { return len(fd.nodeEnds) > 0 }

// AnyNode reports whether test holds for any of the nodes that the field identifies.
// Its arguments are those of the node's fields, and zero where unknown.
func (fd *Field) AnyNode(f *Frame, test func(name string, guid uint64, port uint8) bool) bool {
	for _, e := range fd.nodeEnds {
		if test(f.nodeName(e), f.nodeGUID(e), f.endpoint(e).Port) {
			return true
		}
	}
	return false
}

// either makes a field with the values of both ends.
func either(name, label, doc string, at func(end) *Field) *Field {
	f := *at(source)
	f.Name, f.Label, f.Doc, f.read, f.parts = name, label, doc, nil, []*Field{at(source), at(destination)}
	f.nodeEnds = slices.Concat(f.parts[0].nodeEnds, f.parts[1].nodeEnds)
	return &f
}

// addresses makes the fields of the addresses that accept lets through. They
// read a GRH too, so that ip.addr finds MADs snooped on a RoCE port.
func addresses(prefix, both, what string, accept func(*Frame, netip.Addr) bool) []*Field {
	at := func(e end) *Field {
		return &Field{
			Name: prefix + "." + e.suffix(), Label: e.label(), Doc: choose(e, "The sender's ", "The receiver's ") + what + ".", Type: TypeAddress,
			read: written(func(f *Frame, dst []byte) []byte {
				if addr := f.address(e); accept(f, addr) {
					dst, _ = addr.AppendBinary(dst)
				}
				return dst
			}),
		}
	}
	return []*Field{at(source), at(destination), either(both, "Address", "The "+what+" of either end.", at)}
}

func addressFields() []*Field {
	return slices.Concat(
		[]*Field{
			either("node", "Node", "The name of either end. It also equals the node's GUIDs and LID.", nodeName),
			either("eth.addr", "Address", "The source or destination MAC address.", func(e end) *Field {
				return &Field{Type: TypeMAC, read: func(f *Frame) (Value, bool) { return Value{Bytes: f.mac(e)}, f.mac(e) != nil }}
			}),
			either("node.guid", "Node GUID", "The node GUID of either end.", nodeGUID),
			either("node.port", "Switch port", "The switch port that the MAD is about.", nodePort),
			either("lid", "LID", "The source or destination LID.", func(e end) *Field {
				return &Field{Bits: 16, read: func(f *Frame) (Value, bool) { return Value{Uint: uint64(f.lid(e))}, f.Offsets.LRH != Absent }}
			}),
			either("udp.port", "Port", "The source or destination UDP port.", func(e end) *Field {
				return &Field{Bits: 16, read: func(f *Frame) (Value, bool) {
					if f.Offsets.UDP == Absent {
						return Value{}, false
					}
					return Value{Uint: uint64(binary.BigEndian.Uint16(f.Data[f.Offsets.UDP+2*int(e):]))}, true
				}}
			}),
		},
		addresses("addr", "addr", "GID or IP address", func(_ *Frame, addr netip.Addr) bool { return addr.IsValid() }),
		addresses("ip", "ip.addr", "IPv4 address", func(_ *Frame, addr netip.Addr) bool { return addr.Is4() }),
		addresses("ipv6", "ipv6.addr", "IPv6 address", func(f *Frame, addr netip.Addr) bool {
			return addr.Is6() && f.isRoCE()
		}),
	)
}
