// Package vm runs Go tests against real Linux kernels, in QEMU guests under
// software emulation. It needs neither root nor KVM, and the guests have no network.
//
// A test package registers scenarios, and calls [Main] from TestMain and [Run]
// from one test. Run boots each [Machine] once and has it execute the same test
// binary, once per scenario. The results come back as subtests:
//
//	go test ./test/guest -run 'TestGuest/6.12$/RoCE' -v
//
// The guest sees the host's /usr and the tool cache read-only. madcap, OpenSM,
// infiniband-diags, the rdma-core tools, tcpdump and iproute2 are on its PATH.
// Scenarios make their devices with [Rxe] and [FakeIB].
package vm
