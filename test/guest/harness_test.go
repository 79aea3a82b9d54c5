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
	var fates []vm.Fate
	for _, mad := range pair.Wire()[before:] {
		fates = append(fates, mad.Fate)
	}
	if want := []vm.Fate{vm.Failed, vm.Dropped, vm.Delivered, vm.Delivered}; !slices.Equal(fates, want) {
		t.Errorf("fates %v, want %v", fates, want)
	}
}
