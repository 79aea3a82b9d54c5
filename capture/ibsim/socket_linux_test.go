package ibsim

import (
	"encoding/binary"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOutletKeepsOrderWhenItsPeerIsSlow(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	out, peer := outlet{socket: socket(pair[0])}, socket(pair[1])
	defer out.close()
	defer peer.close()

	var d datagram
	sent := uint64(0)
	for ; len(out.backlog) < 100; sent++ {
		binary.BigEndian.PutUint64(d.mad()[8:], sent)
		out.queue(&d)
		if err := out.flush(); err != nil {
			t.Fatal(err)
		}
	}
	if feeder := pollData(&outlet{}, &out); feeder.Events != 0 || pollData(&out, &outlet{}).Events&unix.POLLOUT == 0 {
		t.Error("a backlog should stop input and wait for room")
	}
	for want := range sent {
		if err := out.flush(); err != nil || !peer.receive(d[:]) || d.tid() != want {
			t.Fatalf("datagram %d arrived as %d (%v)", want, d.tid(), err)
		}
	}
	peer.close()
	if out.queue(&d); out.flush() == nil {
		t.Error("sending to a closed peer should fail")
	}
}
