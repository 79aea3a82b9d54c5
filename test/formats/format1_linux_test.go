package formats

import (
	"strings"
	"testing"
)

// The first release of madcap recorded testdata/format-1.pcapng while OpenSM
// swept a simulated fabric in which node02 never answers. Every later release
// has to read it alike, so the file must never be recorded again.
func TestFormat1StaysReadable(t *testing.T) {
	t.Parallel()
	const path = "testdata/format-1.pcapng"
	if outcomes := readEveryWay(t, path); strings.Count(outcomes[0].stdout, "\n") != 16 || outcomes[0].stderr+outcomes[1].stderr != "" {
		t.Errorf("got %+v", outcomes)
	}
	const want = "2\tnode01/ibsim0:1\tnode01\t1\t1\t\t\t0\t\t0x0002c90300b00010\n" +
		"15\tnode01/ibsim0:1\tnode01\t1\t2\topensm\t3828\t2\t\t0x0000000000000000\n" +
		"16\tnode01/ibsim0:1 events\tnode01\t1\t2\topensm\t3828\t0\t1\t0x0000000000000000\n"
	got := run(t, nil, "madview", "print", path, "-Y", "frame.number in {2, 15, 16}", "-e",
		"frame.number,frame.interface,frame.host,frame.port,frame.direction,process.name,process.pid,mad.retry,event,nodeinfo.node_guid")
	if got.stdout != want {
		t.Errorf("got\n%s%swant\n%s", got.stdout, got.stderr, want)
	}
}
