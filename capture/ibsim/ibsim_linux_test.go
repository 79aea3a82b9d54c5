package ibsim_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/madcap-ib/madcap/capture/ibsim"
	"github.com/madcap-ib/madcap/capture/internal/capturetest"
	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/testing/simfabric"
	"github.com/madcap-ib/madcap/internal/testing/testenv"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/pcapng"
)

var topology = simfabric.Tree{Leaves: 2, Spines: 1, HostsPerLeaf: 2}.Topology()

func tapped(t *testing.T, source ibsim.Source) (*simfabric.Fabric, *capturetest.Run) {
	t.Helper()
	t.Parallel()
	fabric := testenv.Fabric(t, topology)
	source.Name = fabric.Name
	run := capturetest.Start(t, source)
	fabric.Tapped = true
	return fabric, run
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func frames(t *testing.T, run *capturetest.Run, keep func(*dissect.Frame) bool) []*dissect.Frame {
	t.Helper()
	result := run.Stop()
	if result.Err != nil || len(result.Warnings) > 0 {
		t.Fatalf("error %v, warnings %q", result.Err, result.Warnings)
	}
	return slices.DeleteFunc(slices.Clone(result.Frames), func(f *dissect.Frame) bool { return !keep(f) })
}

// story tells a sequence of frames in a word each.
func story(frames []*dissect.Frame) string {
	var words []string
	for _, f := range frames {
		switch notes := f.Notes(); {
		case f.Origin.Events:
			words = append(words, notes.Event.String())
		case notes.Retry > 0:
			words = append(words, fmt.Sprint("retry", notes.Retry))
		default:
			words = append(words, string(f.Method().AppendTo(nil)))
		}
	}
	return strings.Join(words, " ")
}

// OpenSM's activity count is the number of SMPs that it has sent.
func TestEveryMADOfABringUpIsRecordedOnce(t *testing.T) {
	fabric, run := tapped(t, ibsim.Source{})
	must(fabric.BringUp("node01", "sweep_interval 0"))(t)
	sminfo := must(fabric.Run("node02", "sminfo"))(t)

	requests, open := 0, map[uint64]bool{}
	for _, f := range frames(t, run, func(f *dissect.Frame) bool { return f.Class() == layers.ClassDirectedSMP }) {
		if f.Origin.Name != "node01/ibsim0:1" || f.Origin.PortGUID != topology.Node("node01").GUID+1 {
			t.Fatalf("recorded on %+v", f.Origin)
		}
		isRequest := !f.Method().IsResponse()
		if open[f.TransactionID()] == isRequest || (f.Direction == pcapng.DirectionOut) != isRequest {
			t.Fatalf("%s with TID %#x is out of turn, or goes %v", story([]*dissect.Frame{f}), f.TransactionID(), f.Direction)
		}
		if open[f.TransactionID()] = isRequest; isRequest {
			requests++
		}
		if notes := f.Notes(); isRequest && (string(notes.Comm) != "opensm" || notes.PID == 0) {
			t.Fatalf("a request has the notes %+v", notes)
		}
	}
	if !strings.Contains(sminfo, fmt.Sprintf("activity count %d ", requests)) {
		t.Errorf("recorded %d requests, but %s", requests, sminfo)
	}
}

func TestLastMADsArriveWhileTheFabricIsQuiet(t *testing.T) {
	fabric, run := tapped(t, ibsim.Source{})
	must(fabric.Run("node01", "smpquery", "-D", "nodedesc", "0,1"))(t)
	run.WaitFor("the response", func(result capturetest.Result) bool {
		return slices.ContainsFunc(result.Frames, func(f *dissect.Frame) bool {
			return f.AttributeID() == layers.AttrNodeDescription && f.Method().IsResponse()
		})
	})
}

func TestMADsBetweenTwoClients(t *testing.T) {
	fabric, run := tapped(t, ibsim.Source{})
	must(fabric.BringUp("node01"))(t)
	lid := regexp.MustCompile(`LID start 0x(\w+)`).FindStringSubmatch(must(fabric.Run("node03", "ibaddr"))(t))[1]
	if output := must(fabric.Run("node03", "saquery", "NR", "1"))(t); !strings.Contains(output, "node01") {
		t.Errorf("saquery printed %s", output)
	}
	query := frames(t, run, func(f *dissect.Frame) bool { return f.Class() == layers.ClassSA })
	if got := story(query); got != "GetTable GetTableResp" || query[0].TransactionID() != query[1].TransactionID() {
		t.Fatalf("recorded %q, or with two TIDs", got)
	}
	if from, to := query[0].LIDs(); fmt.Sprintf("%x", from) != lid || to != 1 || query[1].Origin.Host != "node03" {
		t.Errorf("the query goes from LID %d to %d on %s; node03 has LID 0x%s", from, to, query[1].Origin.Name, lid)
	}
	// One segment, first and last, with the SA header and one NodeRecord.
	wantRMPP := []byte{1, 1, 7, 0, 0, 0, 0, 1, 0, 0, 0, 20 + 112}
	if response := query[1].MAD; !bytes.Equal(response[24:36], wantRMPP) || !bytes.Equal(response[56+112:], make([]byte, 88)) {
		t.Errorf("the table has a wrong RMPP header, or residue after its record: %x", response)
	}
}

func isPM(f *dissect.Frame) bool { return f.Class() == layers.ClassPM }

// libibmad's tools send three times in all, by themselves.
func TestLostRequestsBecomeTimeouts(t *testing.T) {
	for _, timeout := range []time.Duration{0, 30 * time.Millisecond} {
		t.Run(timeout.String(), func(t *testing.T) {
			fabric, run := tapped(t, ibsim.Source{Timeout: timeout, Retries: 3})
			must(fabric.BringUp("node01"))(t)
			if _, err := fabric.Run("node02", "perfquery", "-t", "60000", "999"); err == nil {
				t.Error("a LID that nobody has answered")
			}
			got := frames(t, run, isPM)
			if story(got) != "Get timeout Get timeout Get timeout" {
				t.Fatalf("recorded %q", story(got))
			}
			if waited := time.Duration(got[1].Timestamp - got[0].Timestamp); waited < timeout || !bytes.Equal(got[0].MAD[:], got[1].MAD[:]) {
				t.Errorf("the event came after %v, or is no copy of the request", waited)
			}
		})
	}
}

func TestSubnetManagerIsRetried(t *testing.T) {
	fabric, run := tapped(t, ibsim.Source{Timeout: 5 * time.Millisecond, Retries: 2})
	must(0, fabric.SetLoss(simfabric.Port{Node: "node04", Number: 1}, 100))(t)
	must(fabric.StartSM("node01"))(t)
	isTimeout := func(f *dissect.Frame) bool { return f.Notes().Event == capmeta.EventTimeout }
	all := run.WaitFor("a time-out", func(r capturetest.Result) bool { return slices.ContainsFunc(r.Frames, isTimeout) }).Frames
	tid := all[slices.IndexFunc(all, isTimeout)].TransactionID()
	if got := story(frames(t, run, func(f *dissect.Frame) bool { return f.TransactionID() == tid })); got != "Get retry1 retry2 timeout" {
		t.Errorf("recorded %q", got)
	}
}

func TestTrapAndItsRepress(t *testing.T) {
	fabric, run := tapped(t, ibsim.Source{})
	sm := must(fabric.BringUp("node01"))(t)
	must(0, sm.After(func() error { return fabric.Unlink(simfabric.Port{Node: "node04", Number: 1}) }))(t)
	got := frames(t, run, func(f *dissect.Frame) bool {
		return f.Class() == layers.ClassSMP && f.AttributeID() == layers.AttrNotice
	})
	if story(got) != "Trap TrapRepress" || got[0].TransactionID() != got[1].TransactionID() {
		t.Errorf("recorded %q, or with two TIDs", story(got))
	}
}

func TestDeadSubnetManager(t *testing.T) {
	fabric, run := tapped(t, ibsim.Source{})
	must(fabric.BringUp("node01"))(t).Kill()
	if _, err := fabric.Run("node02", "sminfo", "-t", "60000"); err == nil {
		t.Error("a dead SM answered")
	}
	if attached := must(fabric.Console("Attached"))(t); strings.Contains(attached, "node01") {
		t.Errorf("the dead SM keeps its slot: %s", attached)
	}
	got := story(frames(t, run, func(f *dissect.Frame) bool { return f.AttributeID() == layers.AttrSMInfo && f.Origin.Host == "node02" }))
	if got != "Get timeout Get timeout Get timeout" {
		t.Errorf("recorded %q", got)
	}
}

func TestSlotsAreFreed(t *testing.T) {
	fabric, run := tapped(t, ibsim.Source{})
	if _, err := fabric.Run("no-such-node", "smpquery", "-D", "nodeinfo", "0"); err == nil {
		t.Error("a client attached to a node that does not exist")
	}
	for range 12 {
		must(fabric.Run("leaf01", "smpquery", "-D", "nodeinfo", "0"))(t)
	}
	must(fabric.BringUp("node01"))(t)
	onSwitch := frames(t, run, func(f *dissect.Frame) bool { return f.Origin.Name == "leaf01/ibsim0" })
	if attached := must(fabric.Console("Attached"))(t); strings.Contains(attached, "Client") || len(onSwitch) != 24 {
		t.Errorf("%d MADs of 12 queries; still attached after the capture: %s", len(onSwitch), attached)
	}
}

func TestFailureToStart(t *testing.T) {
	fabric, _ := tapped(t, ibsim.Source{})
	for name, want := range map[string]string{
		fabric.Name:              "is tapped already",
		fabric.Name + "-missing": "start one with: IBSIM_SOCKNAME=" + fabric.Name + "-missing ibsim",
		strings.Repeat("x", 200): "1 to 80 characters",
	} {
		if result := capturetest.Start(t, ibsim.Source{Name: name}).Wait(); result.Ready || !strings.Contains(fmt.Sprint(result.Err), want) {
			t.Errorf("got %v, want %q", result.Err, want)
		}
	}
}
