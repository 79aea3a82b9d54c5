package decode_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/madcap-ib/madcap/decode"
	"github.com/madcap-ib/madcap/internal/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// keyedGet is an SMP Get(NodeInfo) with M_Key 0x2a and a wrong base version.
func keyedGet() *pcapng.Packet {
	mad := []byte{0: 2, 1: 1, 2: 1, 3: 1, 17: 0x11, 31: 0x2a}
	return &pcapng.Packet{Data: ibwire.AppendMAD(nil, 0, &ibwire.Address{SLID: 1, DLID: 2}, mad)}
}

func TestKeysShowOnlyWhenAskedFor(t *testing.T) {
	for show, want := range map[bool]string{false: "<masked>", true: "0x000000000000002a"} {
		p := decode.Packet{ShowKeys: show}
		p.Decode(keyedGet(), pcapng.LinkTypeERF)
		if got := string(decode.Lookup("smp.m_key").AppendText(nil, &p)); got != want || !bytes.Contains(p.AppendJSON(nil), []byte(want)) {
			t.Errorf("got %s and %s, want %s", got, p.AppendJSON(nil), want)
		}
		headers := p.Tree()
		smp := headers[slices.IndexFunc(headers, func(n decode.Node) bool { return n.Text == "SMP" })]
		const mad = 16 + 8 + 12 + 8
		if got := smp.Children[0]; got.Text != "M_Key: "+want || got.Field != "smp.m_key" || got.Offset != 8*(mad+24) || got.Width != 64 {
			t.Errorf("the key's node is %+v", got)
		}
	}
}

func TestPacketIsReusedWithoutAllocating(t *testing.T) {
	var p decode.Packet
	raw, dst, data := keyedGet(), make([]byte, 0, 4096), decode.Lookup("mad")
	p.Decode(raw, pcapng.LinkTypeERF)
	if got := p.Malformed(); got != "unknown base version (2)" {
		t.Errorf("Malformed gives %q", got)
	}
	allocations := testing.AllocsPerRun(5, func() {
		p.Decode(raw, pcapng.LinkTypeERF)
		p.AppendJSON(p.AppendSummary(dst))
		for value := range data.Values(&p) {
			if value.Uint != 0 || !bytes.Equal(value.Bytes, p.MAD()) {
				t.Error("the field mad is not the MAD's bytes")
			}
		}
	})
	if allocations != 0 && !testing.Short() {
		t.Errorf("%v allocations", allocations)
	}
	if p.Decode(raw, 101); p.MAD() != nil || p.Malformed() != "" {
		t.Error("a packet of another link type keeps the MAD before it")
	}
}

func TestFieldsOfAnalysisAreLeftOut(t *testing.T) {
	names := decode.FieldNames()
	if decode.Lookup("mad.latency") != nil || slices.Contains(names, "node") || !slices.Contains(names, "portinfo.lid") {
		t.Error("the fields offered are not those of a single packet")
	}
}
