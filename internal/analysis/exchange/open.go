package exchange

import (
	"iter"
	"time"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/fabric"
)

const (
	maxOpenTransactions = 1 << 15
	// A chain with crowdedChain entries takes no more by their TID alone, and
	// maxCandidates bounds the search in any.
	crowdedChain  = 32
	maxCandidates = 128
	// maxRevisedAttempts bounds the frames that one transaction remembers.
	maxRevisedAttempts = 64
)

// key is what a response has in common with its request.
type key struct {
	tid uint64
	// requester is zero where the side alone says who asked.
	requester address
	side      side
	// kind is the class and, outside the SA, the request's attribute.
	kind uint32
}

func kindOf(class layers.Class, attribute layers.AttributeID) uint32 {
	if class == layers.ClassSA {
		attribute = 0 // GetTraceTable and GetMulti are answered with another attribute
	}
	return uint32(class)<<16 | uint32(attribute)
}

// hash leaves out the addresses and the side, which a response may lack or have otherwise.
func (k *key) hash() uint64 { return mix(uint64(k.kind)<<32, k.tid) }

// fullHash is for the transactions of a TID that many share.
func (k *key) fullHash(target address, m *message) uint64 {
	return mix(mix(mix(k.hash(), uint64(k.requester)), uint64(target)), m.detail())
}

// openTransaction is a Transaction with what it takes to end it.
type openTransaction struct {
	key          key
	target       address
	hash         uint64
	next         *openTransaction  // in its hash bucket, or in the free list
	link         **openTransaction // what points here in the bucket
	older, newer *openTransaction  // by last activity
	// active is the time of the last attempt or acknowledgement.
	active  time.Duration
	vantage *vantage
	// stamp and epoch are those of the last attempt, and skipped is how much of
	// its machine's has been added to the times.
	stamp    int64
	skipped  time.Duration
	epoch    uint32
	sequence uint32
	// interval is the time between the last two attempts.
	interval time.Duration
	// recent is the transaction's slot in the recentTable, while that has recentKey.
	// A copy has its original's, or nil.
	recent    *recentTransaction
	recentKey uint64
	route     fabric.Route
	// retries holds the frames of attempts after the first.
	retries []uint64
	// reported says that the observers know all of the transaction so far.
	reported bool
	// failure is what the sender's kernel said of the last attempt, if anything.
	failure Outcome

	Transaction
}

// allowForSkips moves t's times on by as much as its machine's clock has skipped.
func (t *openTransaction) allowForSkips() {
	if by := t.vantage.machine.skipped - t.skipped; by != 0 {
		t.skipped, t.active = t.skipped+by, t.active+by
		t.Start, t.LastSent, t.End = t.Start+by, t.LastSent+by, t.End+by
	}
}

// sentAs takes the time of the last attempt from m.
func (t *openTransaction) sentAs(m *message) {
	t.LastSent, t.stamp, t.epoch = m.time, m.frame.Timestamp, t.vantage.machine.epoch
}

// openTable holds the open transactions. It is a hash table of its own because
// keys repeat, entries are recycled and the oldest must be at hand.
type openTable struct {
	buckets []*openTransaction
	shift   uint8
	count   int
	// crowded counts the entries that are chained by their fullHash.
	crowded        int
	oldest, newest *openTransaction
	free           *openTransaction
}

// first returns the head of the chain for the TID and kind of k, which is mostly the
// only candidate, or nil.
func (o *openTable) first(k *key) *openTransaction {
	if o.count == 0 {
		return nil
	}
	return o.buckets[k.hash()>>(o.shift&63)]
}

// candidates yields, newest first, the transactions with the TID and kind of k,
// among them any that has all of k and was sent to target.
func (o *openTable) candidates(k *key, target address, m *message) iter.Seq[*openTransaction] {
	return func(yield func(*openTransaction) bool) {
		if o.count == 0 {
			return
		}
		hash, chains := k.hash(), min(o.crowded+1, 2)
		for {
			for t, n := o.buckets[hash>>(o.shift&63)], 0; t != nil && n < maxCandidates; t, n = t.next, n+1 {
				if t.key.tid == k.tid && t.key.kind == k.kind && !yield(t) {
					return
				}
			}
			if chains--; chains == 0 {
				return
			}
			hash = k.fullHash(target, m)
		}
	}
}

// add returns a new entry for the request m. Only its key, target and links are
// set; the rest is stale.
func (o *openTable) add(k key, m *message) *openTransaction {
	if 4*o.count >= len(o.buckets) {
		o.grow()
	}
	t := o.free
	if t == nil {
		t = new(openTransaction)
	}
	o.free = t.next
	t.key, t.target, t.hash = k, m.destination, k.hash()
	length := 0
	for other := o.buckets[t.hash>>(o.shift&63)]; other != nil && length < crowdedChain; other = other.next {
		length++
	}
	if length == crowdedChain {
		t.hash = k.fullHash(t.target, m)
		o.crowded++
	}
	o.chain(t)
	o.enqueue(t)
	o.count++
	return t
}

func (o *openTable) remove(t *openTransaction) {
	if *t.link = t.next; t.next != nil {
		t.next.link = t.link
	}
	o.dequeue(t)
	t.next, o.free = o.free, t
	o.count--
	if o.crowded > 0 && t.hash != t.key.hash() {
		o.crowded--
	}
}

// touch makes t the newest.
func (o *openTable) touch(t *openTransaction, now time.Duration) {
	t.active = now
	o.dequeue(t)
	o.enqueue(t)
}

func (o *openTable) chain(t *openTransaction) {
	t.link = &o.buckets[t.hash>>(o.shift&63)]
	if t.next = *t.link; t.next != nil {
		t.next.link = &t.next
	}
	*t.link = t
}

func (o *openTable) enqueue(t *openTransaction) {
	t.older, t.newer = o.newest, nil
	if o.newest != nil {
		o.newest.newer = t
	} else {
		o.oldest = t
	}
	o.newest = t
}

func (o *openTable) dequeue(t *openTransaction) {
	if t.older != nil {
		t.older.newer = t.newer
	} else {
		o.oldest = t.newer
	}
	if t.newer != nil {
		t.newer.older = t.older
	} else {
		o.newest = t.older
	}
}

func (o *openTable) grow() {
	const initialBits = 8
	if o.buckets == nil {
		o.shift = 64 - initialBits
	} else {
		o.shift--
	}
	o.buckets = make([]*openTransaction, 1<<(64-o.shift))
	for t := o.oldest; t != nil; t = t.newer {
		o.chain(t)
	}
}
