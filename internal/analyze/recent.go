package analyze

import "time"

const (
	recentBits = 14
	// recentSpan is how long a transaction is recognised after its request. It
	// also bounds the clock skew between two hosts that captured the same MAD.
	recentSpan = 10 * time.Second
)

// recentTransaction is the little that is remembered of a transaction so that
// its copies, repeated responses and RMPP acknowledgements can be placed.
type recentTransaction struct {
	key                  uint64
	time                 time.Duration
	number, requestFrame uint32
	side                 side
	// sequence is that of the latest response.
	sequence  uint32
	responses uint16
	// atHost is the vantage's.
	atHost bool
}

// recentTable is a cache in which a new transaction displaces whichever one
// shares its slot.
type recentTable [1 << recentBits]recentTransaction

// recentKey is the same for a transaction wherever it is captured.
func recentKey(tid uint64, kind uint32, requester, target address) uint64 {
	return mix(mix(mix(uint64(kind), tid), uint64(requester)), uint64(target)) | 1
}

func (r *recentTable) slot(key uint64) *recentTransaction { return &r[key>>(64-recentBits)] }

func (r *recentTable) find(key uint64, now time.Duration) *recentTransaction {
	if t := r.slot(key); t.key == key && now-t.time <= recentSpan {
		return t
	}
	return nil
}

// isCopiedAt reports whether the same request on another side is this one
// again. A MAD leaves one host port and enters one, so two that both left or
// both entered have different senders, whose TIDs collide.
func (t *recentTransaction) isCopiedAt(s side, v *vantage) bool {
	return s != t.side && (!t.atHost || !v.atHost || s.direction() != t.side.direction())
}
