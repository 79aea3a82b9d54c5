package dissect_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/gopacket"
	network "github.com/google/gopacket/layers"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/pcapng"
)

func firstPacket(t *testing.T, sample string) (packet, mad []byte) {
	replay(t, sample, func(f *dissect.Frame) {
		if packet == nil {
			packet, mad = bytes.Clone(f.Data), bytes.Clone(f.MAD[:])
		}
	})
	return packet, mad
}

func locate(link pcapng.LinkType, packet []byte) *dissect.Frame {
	f := &dissect.Frame{Origin: &capmeta.Interface{}}
	f.Data, f.Length = packet, len(packet)
	f.Locate(link)
	return f
}

func patched(packet []byte, at int, with ...byte) []byte {
	packet = bytes.Clone(packet)
	copy(packet[at:], with)
	return packet
}

func TestEveryLinkTypeGivesTheSameMAD(t *testing.T) {
	erf, smp := firstPacket(t, "bringup.pcap.gz")
	roce, cm := firstPacket(t, "cm-connect.pcap")
	roce6, sa := firstPacket(t, "rmpp.pcap")
	ip, transport := roce[14:], roce[42:]
	grh := patched(make([]byte, 40), 0, 0x60, 0, 0, 0, 1, 24, 0x1b)
	for name, tt := range map[string]struct {
		link         pcapng.LinkType
		packet, want []byte
	}{
		"ERF with padding":     {pcapng.LinkTypeERF, slices.Concat(erf, make([]byte, 6)), smp},
		"ERF record length":    {pcapng.LinkTypeERF, patched(erf, 10, 0, 8), smp},
		"ERF extension":        {pcapng.LinkTypeERF, slices.Concat(patched(erf[:16], 8, 0x95), patched(make([]byte, 16), 0, 0x81), erf[16:]), smp},
		"ERF around Ethernet":  {pcapng.LinkTypeERF, slices.Concat(patched(erf[:16], 8, 2), []byte{0, 0}, roce), cm},
		"ibdump --erf on RoCE": {pcapng.LinkTypeERF, slices.Concat(patched(erf[:16], 14, 1, 66), roce), cm},
		"InfiniBand":           {pcapng.LinkTypeInfiniBand, erf[16:], smp},
		"without CRCs":         {pcapng.LinkTypeInfiniBand, erf[16 : len(erf)-6], smp},
		"with a GRH":           {pcapng.LinkTypeInfiniBand, slices.Concat(patched(erf[16:24], 1, 3, 0, 0, 0, 82), grh, erf[24:]), smp},
		"IPv6":                 {pcapng.LinkTypeEthernet, roce6, sa},
		"two VLAN tags":        {pcapng.LinkTypeEthernet, slices.Concat(roce[:12], []byte{0x88, 0xa8, 0, 1, 0x81, 0, 0, 2}, roce[12:]), cm},
		"IP options":           {pcapng.LinkTypeEthernet, slices.Concat(patched(roce[:34], 14, 0x46), []byte{1, 1, 1, 1}, roce[34:]), cm},
		"RoCE v1":              {pcapng.LinkTypeEthernet, slices.Concat(roce[:12], []byte{0x89, 0x15}, grh, transport), cm},
		"Linux cooked":         {pcapng.LinkTypeLinuxSLL, slices.Concat(make([]byte, 14), roce[12:]), cm},
		"Linux cooked v2":      {pcapng.LinkTypeLinuxSLL2, slices.Concat(roce[12:14], make([]byte, 18), ip), cm},
		"another UDP port":     {pcapng.LinkTypeEthernet, patched(roce, 36, 0, 53), nil},
		"a later fragment":     {pcapng.LinkTypeEthernet, patched(roce, 20, 0, 9), nil},
		"a reliable send":      {pcapng.LinkTypeEthernet, patched(roce, 42, 4), nil},
		"another datagram":     {pcapng.LinkTypeEthernet, patched(patched(roce, 49, 17), 61, 18), nil},
		"another link type":    {101, ip, nil},
	} {
		f := locate(tt.link, tt.packet)
		if f.IsMAD() != (tt.want != nil) || f.IsMAD() && !bytes.Equal(f.MAD[:], tt.want) || f.Problem() != dissect.WellFormed {
			t.Errorf("%s: got %x (%v)", name, f.MAD, f.Problem())
		}
		checkFrame(t, f)
	}
}

func TestShortOnTheWireOrInTheCapture(t *testing.T) {
	erf, _ := firstPacket(t, "bringup.pcap.gz")
	const start = 16 + 28
	short := locate(pcapng.LinkTypeInfiniBand, patched(erf[16:start+106], 5, (28+100+4)/4))
	if got := string(short.AppendProblem(nil)); got != "shorter than 256 bytes (100)" || short.IsCut() {
		t.Errorf("a short MAD gives %q, cut %v", got, short.IsCut())
	}
	for size := range start + dissect.MADSize {
		f := locate(pcapng.LinkTypeERF, erf[:size:size])
		f.Length = len(erf)
		if f.IsMAD() != (size >= start) || f.IsCut() != f.IsMAD() || f.Problem() != dissect.WellFormed {
			t.Fatalf("%d bytes: MAD %v, cut %v, problem %q", size, f.IsMAD(), f.IsCut(), f.Problem())
		}
		if size < start+70 {
			checkFrame(t, f)
		}
	}
}

// TestNetworkFieldsAgreeWithGopacket checks the layouts that this package declares.
func TestNetworkFieldsAgreeWithGopacket(t *testing.T) {
	roce, _ := firstPacket(t, "cm-connect.pcap")
	tagged := slices.Concat(roce[:12], []byte{0x81, 0, 0x70, 42}, patched(roce, 15, 0x6a)[12:])
	roce6, _ := firstPacket(t, "rmpp.pcap")
	four := gopacket.NewPacket(tagged, network.LayerTypeEthernet, gopacket.Default).Layers()
	six := gopacket.NewPacket(roce6, network.LayerTypeEthernet, gopacket.Default).Layers()
	vlan, ip, udp, ip6 := four[1].(*network.Dot1Q), four[2].(*network.IPv4), four[3].(*network.UDP), six[1].(*network.IPv6)
	for packet, numbers := range map[*[]byte]map[string]uint64{
		&tagged: {
			"vlan.id": uint64(vlan.VLANIdentifier), "vlan.priority": uint64(vlan.Priority), "ip.dsfield.dscp": uint64(ip.TOS >> 2),
			"ip.len": uint64(ip.Length), "ip.id": uint64(ip.Id), "ip.flags": uint64(ip.Flags), "ip.ttl": uint64(ip.TTL),
			"ip.checksum": uint64(ip.Checksum), "udp.srcport": uint64(udp.SrcPort), "udp.length": uint64(udp.Length),
		},
		&roce6: {"ipv6.flow": uint64(ip6.FlowLabel), "ipv6.plen": uint64(ip6.Length), "ipv6.hlim": uint64(ip6.HopLimit)},
	} {
		for name, want := range numbers {
			if f := locate(pcapng.LinkTypeEthernet, *packet); !dissect.Lookup(name).Any(f, func(v dissect.Value) bool { return v.Uint == want }) {
				t.Errorf("%s is %s, want %d", name, values(f, name), want)
			}
		}
	}
}
