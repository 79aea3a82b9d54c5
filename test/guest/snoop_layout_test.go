//go:build linux

package guest_test

import (
	"bytes"
	"slices"
	"testing"
	_ "unsafe" // for go:linkname

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	"github.com/madcap-ib/madcap/capture/snoop"
	"github.com/madcap-ib/madcap/test/guest/internal/vm"
)

func init() {
	vm.Register(vm.Scenario{Name: "SnoopWrongLayout", Run: testSnoopWrongLayout, On: onOneMachine})
}

// The test has to run in the guest, and the variable is no part of the API.
//
//go:linkname builtInLayout github.com/madcap-ib/madcap/capture/snoop.builtInLayout
var builtInLayout func(*ebpf.CollectionSpec) *btf.Spec

// registerMisled registers an agent whose built-in offset of one field is wrong.
func registerMisled(t *testing.T, structure, field string, shift btf.Bits) *snoop.Agent {
	t.Helper()
	right := builtInLayout
	defer func() { builtInLayout = right }()
	builtInLayout = func(spec *ebpf.CollectionSpec) *btf.Spec {
		types := spec.Types.Copy()
		var declared *btf.Struct
		if err := types.TypeByName(structure, &declared); err != nil {
			t.Fatal(err)
		}
		declared.Members[slices.IndexFunc(declared.Members, func(m btf.Member) bool { return m.Name == field })].Offset += shift
		return types
	}
	return register(t, &snoop.Config{Device: "fake1"})
}

// testSnoopWrongLayout imitates an ib_core without BTF whose structures have
// changed. The agent must cut MADs short, and never record other memory.
func testSnoopWrongLayout(t *testing.T) {
	const pointer = 64
	pair := vm.FakeIB(t, true)
	cases := []struct {
		structure, field string
		shift            btf.Bits
		// The bytes that are recorded of RMPP packets and of other MADs sent.
		rmpp, plain int
	}{
		{"ib_mad_send_buf", "mad", pointer, 24, 24},
		{"ib_mad_send_buf", "hdr_len", pointer / 2, 24, 256},
		{"ib_mad_send_wr_private", "retry", 4 * pointer, 56, 256},
		{"ib_mad_send_wr_private", "retry", pointer, 256, 256}, // the list is 8 bytes nearer, as in OFED 25.10
	}
	var agents []*snoop.Agent
	for _, c := range cases {
		agents = append(agents, registerMisled(t, c.structure, c.field, c.shift))
	}
	transferTable(t, "fake1", "fake0", func(server, client *umadAgent) {
		server.toLID(1)
		client.toLID(2)
	})
	wire := slices.DeleteFunc(pair.Wire(), func(w vm.WireMAD) bool { return w.From != 1 })

	for i, c := range cases {
		sent := slices.DeleteFunc(receiveAll(t, agents[i]), func(m snoop.MAD) bool { return m.Kind != snoop.Sent })
		if len(sent) != len(wire) || len(wire) < 8 {
			t.Fatalf("with a wrong %s: %d sends, want %d", c.field, len(sent), len(wire))
		}
		for j, m := range sent {
			size := c.rmpp
			if wire[j].MAD[3] == methodGetResp {
				size = c.plain
			}
			if !bytes.Equal(m.Data, wire[j].MAD[:size]) || m.Length != madSize || m.Address.DLID != 1 {
				t.Errorf("with a wrong %s, to LID %d:\n got %x\nwant %x", c.field, m.Address.DLID, m.Data, wire[j].MAD[:size])
			}
		}
	}
}
