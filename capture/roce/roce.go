// Package roce captures the MADs of RoCE v1 and v2 from a network interface.
//
// A filter in the kernel passes management traffic only, so a busy data path
// costs little. Packets are recorded as they were on the wire, VLAN tags included.
//
// The source sees what the kernel's network stack sees: Soft-RoCE (rxe), and
// traffic mirrored to the host. It sees nothing of an adapter that implements
// RoCE itself, nor of a connection with both ends on one rxe device. Package
// snoop covers those.
package roce

import (
	"context"

	"github.com/madcap-ib/madcap/capture"
)

// Source is a [capture.Source] on one network interface. It needs Linux and
// CAP_NET_RAW; an error for lack of that matches [os.ErrPermission].
//
// The interface must exist at first. If it goes away, the capture resumes when it is back.
type Source struct {
	// Device is a network interface, or an RDMA device that stands for the one under it.
	Device string
	// Promiscuous also takes in packets for other hosts, as a mirror port delivers them.
	Promiscuous bool
}

// Capture implements [capture.Source].
func (s Source) Capture(ctx context.Context, sink capture.Sink) error {
	return run(ctx, s, sink)
}
