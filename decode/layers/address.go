package layers

import (
	"encoding/binary"
	"net/netip"
	"strconv"
)

// LID is a local identifier: a port's address within a subnet.
type LID uint16

// The boundaries of the LID space.
const (
	FirstMulticastLID LID = 0xc000
	// PermissiveLID stands for the directed part of a route.
	PermissiveLID LID = 0xffff
)

// IsUnicast reports whether the LID can be assigned to a port.
func (l LID) IsUnicast() bool { return l != 0 && l < FirstMulticastLID }

// String returns the LID in decimal.
func (l LID) String() string { return strconv.Itoa(int(l)) }

// GUID is the 64-bit identifier of a node, a port or a system.
//
//mad:hex
type GUID uint64

// AppendTo appends the GUID as infiniband-diags prints it: 0x0002c90300a00030.
func (g GUID) AppendTo(dst []byte) []byte { return appendHex(dst, uint64(g), 16) }

// String returns the text of AppendTo.
func (g GUID) String() string { return string(g.AppendTo(nil)) }

// GID is a global identifier: a subnet prefix and a port GUID, a multicast
// group, or on RoCE an IP address.
type GID [16]byte

// GUID returns the lower half, which in a port's GID is one of its GUIDs.
func (g GID) GUID() GUID { return GUID(binary.BigEndian.Uint64(g[8:])) }

// IsMulticast reports whether the GID names a multicast group.
func (g GID) IsMulticast() bool { return g[0] == 0xff }

// Addr returns the GID as an IPv6 address. Unmap gives a RoCE port's IPv4 address.
func (g GID) Addr() netip.Addr { return netip.AddrFrom16(g) }

// AppendTo appends the GID in IPv6 notation.
func (g GID) AppendTo(dst []byte) []byte { return g.Addr().AppendTo(dst) }

// String returns the text of AppendTo.
func (g GID) String() string { return g.Addr().String() }

// IP is an address in RDMA-CM's form: IPv6, or IPv4 after twelve zero bytes.
type IP [16]byte

// Addr returns the address. It takes :: and ::1 for IPv6.
func (ip IP) Addr() netip.Addr {
	if [12]byte(ip[:12]) == [12]byte{} && binary.BigEndian.Uint32(ip[12:]) > 1 {
		return netip.AddrFrom4([4]byte(ip[12:]))
	}
	return netip.AddrFrom16(ip)
}

// String returns the address in its usual notation.
func (ip IP) String() string { return ip.Addr().String() }

// Path is a directed route. Byte n is the port of hop n, and byte 0 is unused.
type Path [64]byte

// AppendHops appends the route's first hops as infiniband-diags writes them: 0,1,5.
func (p *Path) AppendHops(dst []byte, hops uint8) []byte {
	dst = append(dst, '0')
	for _, port := range p[1:min(int(hops)+1, len(p))] {
		dst = strconv.AppendUint(append(dst, ','), uint64(port), 10)
	}
	return dst
}
