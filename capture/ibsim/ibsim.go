// Package ibsim captures the MADs of a fabric simulated by ibsim, without
// privileges.
//
// The tap is a proxy. It offers the simulator's sockets under a second name,
// relays everything and records each MAD once, on an interface for the
// simulated port whose client asked or was told. Clients that use the
// simulator's own name bypass it, and those that use the tap lose their fabric
// when the capture ends.
package ibsim

import (
	"context"
	"time"

	"github.com/madcap-ib/madcap/capture"
)

// Source is a [capture.Source] that taps one simulator. It needs Linux.
type Source struct {
	// Name is the simulator's IBSIM_SOCKNAME. Clients of the tap set theirs to
	// Name + "-tap".
	Name string
	// Timeout delays the news that a request was lost, which ibsim gives at
	// once, as the kernel's response timer would.
	Timeout time.Duration
	// Retries is how often a subnet manager's lost request is sent again, as it
	// would be by the kernel. It needs a Timeout.
	Retries int
}

// Capture implements [capture.Source].
func (s Source) Capture(ctx context.Context, sink capture.Sink) error {
	return runTap(ctx, s, sink)
}
