//go:build linux

package guest_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/madcap-ib/madcap/test/guest/vm"
)

// These scenarios check that the guests are what the others take them to be.
func init() {
	vm.Register(vm.Scenario{Name: "Machine", Run: testMachine})
	vm.Register(vm.Scenario{Name: "FakeAdapters", Run: testFakeAdapters, On: onOneMachine})
}

// onOneMachine suits scenarios that depend on neither the kernel's version nor BTF.
func onOneMachine(m vm.Machine) bool { return m.Newest && !m.BTF }

func testMachine(t *testing.T) {
	if got := strings.TrimSpace(vm.Sh(t, "uname -r")); got != vm.Current().Release {
		t.Errorf("kernel %s, want %s", got, vm.Current().Release)
	}
	if _, err := os.Stat("/sys/kernel/btf/ib_core"); (err == nil) != vm.Current().BTF {
		t.Errorf("BTF of ib_core: %v, want it present: %v", err, vm.Current().BTF)
	}
	const slotsInUse = "cat /sys/kernel/debug/swiotlb/io_tlb_used"
	before := vm.Sh(t, slotsInUse)
	vm.FakeIB(t, true)
	if vm.Sh(t, slotsInUse) == before {
		t.Error("the fake adapters' buffers are not bounced")
	}
}

func testFakeAdapters(t *testing.T) {
	pair := vm.FakeIB(t, false)
	pair.StartSM()()
	before := len(pair.Wire())

	const query = "smpquery -C fake0 -D nodeinfo 0,1"
	pair.Fail(1)
	vm.Sh(t, query+" || true")
	pair.Drop(1)
	vm.Sh(t, query)

	wire := pair.Wire()[before:]
	dropped := slices.IndexFunc(wire, func(mad vm.WireMAD) bool { return mad.Fate == vm.Dropped })
	if wire[0].Fate != vm.Failed || dropped < 1 || wire[dropped+1].MAD != wire[dropped].MAD {
		t.Errorf("want a failed send, and later a dropped one with its retry; got %v", wire)
	}
	if sent, delivered := pair.Counts(); sent != before+len(wire) || delivered != sent-2 {
		t.Errorf("%d sent and %d delivered, with %d in the log", sent, delivered, before+len(wire))
	}
}
