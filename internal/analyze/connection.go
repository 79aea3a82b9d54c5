package analyze

import (
	"time"

	"github.com/madcap-ib/madcap/decode/layers"
)

// ConnectionState is how far a CM connection got.
type ConnectionState uint8

// The states of a connection. A SIDR lookup goes from Requested to Established
// or Rejected. After a time-out, Connection.Stalled tells where.
const (
	Requested     ConnectionState = iota // REQ sent
	Replied                              // REP sent
	Established                          // RTU sent
	Disconnecting                        // DREQ sent
	Disconnected                         // DREP sent
	Rejected
	TimedOut
)

// String returns the state in lower case.
func (s ConnectionState) String() string {
	return nameOf([]string{
		"requested", "replied", "established", "disconnecting", "disconnected", "rejected", "timed out",
	}, uint8(s))
}

// Connection follows the CM messages of one connection or SIDR lookup.
type Connection struct {
	// Number is the first frame, which Facts.Connection holds.
	Number, LastFrame uint32
	State             ConnectionState
	// Stalled is the state in which a connection timed out or was rejected.
	Stalled ConnectionState
	// Active sent the REQ. If the capture lacks the REQ, Partial is set, the
	// ServiceID is unknown and the roles are a guess.
	Active, Passive NodeID
	Partial         bool
	SIDR            bool
	ServiceID       layers.ServiceID
	// Reason is the REJ's reason or the SIDR_REP's status.
	Reason uint16
	// RejectedByActive says that the side that asked also sent the REJ.
	RejectedByActive bool
	// Start and End are the times of the first and the latest message.
	Start, End time.Duration
	// Setup is the time from the first REQ to the RTU, or zero.
	Setup time.Duration

	// counted is how the statistics have counted the connection so far.
	counted struct {
		listed  bool
		outcome *uint64
	}
}
