// Package capture defines how management datagrams (MADs) get from where they
// can be observed to whatever records them. Each subpackage is one [Source].
package capture

import (
	"context"

	"github.com/madcap-ib/madcap/pcapng"
)

// Source is a place where packets can be captured.
type Source interface {
	// Capture hands packets to sink until ctx is done or the source ends. It
	// then hands over what it still holds, releases everything and returns nil.
	// It calls sink.Ready once nothing more can be missed. An error, before or
	// after that, should name the cause and the fix.
	Capture(ctx context.Context, sink Sink) error
}

// Sink receives what a [Source] captures. Its methods may be called from several
// goroutines, until Capture returns. They keep nothing that a packet points to.
//
// A sink that cannot go on, say on a full disk, ends the source's context.
type Sink interface {
	// AddInterface describes a place that packets come from, at any time, and
	// returns the value for their Interface field.
	AddInterface(pcapng.Interface) int
	// Ready reports that the capture has started.
	Ready()
	// Offer hands over a packet and never waits: if the sink has fallen too
	// far behind, it counts the packet as dropped. It suits a source that
	// must not be held up.
	Offer(*pcapng.Packet)
	// Put hands over a packet and waits for as long as the sink needs. It suits a
	// source that can be paused, such as a file, or that has a buffer of its own
	// and counts what overflows it, such as the snoop agent or another host.
	Put(*pcapng.Packet)
	// Dropped reports that count more packets were lost on an interface. A
	// source may set Drops in the next packet instead.
	Dropped(index int, count uint64)
	// Warn tells the user of something that does not end the capture.
	Warn(message string)
}
