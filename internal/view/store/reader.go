package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/pcapng"
)

// batchSize is how many frames a long job handles before others get a turn.
const batchSize = 512

// ErrNoFrame is returned for a number that belongs to no packet read so far.
var ErrNoFrame = errors.New("no such frame")

// Reader reads indexed frames in any order. Make one for each goroutine.
type Reader struct {
	store   *Store
	frame   dissect.Frame
	cursors map[*input]*pcapng.Cursor
	// cursor is that of the input last read.
	cursor *pcapng.Cursor
	input  *input
	// segments reads an RMPP transfer's other frames while frame stays as it is.
	segments *Reader
	// transfers holds the payloads that Frame has reassembled lately.
	transfers transferCache
}

// NewReader returns a Reader of the frames that the index has or will have.
func (s *Store) NewReader() *Reader {
	return &Reader{store: s, cursors: map[*input]*pcapng.Cursor{}}
}

// Frame returns a frame with all that analysis knows of it. The frame is valid
// until the Reader is next used.
func (r *Reader) Frame(number uint64) (*dissect.Frame, error) {
	r.store.lockForLookup()
	defer r.store.mutex.Unlock()
	err := r.load(number)
	if err == nil && r.completesTransfer() {
		err = r.reassembleOnce()
	}
	if err != nil {
		return nil, err
	}
	r.frame.Names, r.frame.CitedLIDs = lockingNames{r.store}, nil
	return &r.frame, nil
}

// Each passes the window's frames from first to last to visit, backwards if last is the
// lower number, as far as they have been read. It stops at visit's first error
// or when ctx ends.
func (r *Reader) Each(ctx context.Context, first, last uint64, visit Visitor) error {
	x := &r.store.index
	return r.each(ctx, first, last, func(number uint64) bool { return x.get(number).inWindow }, visit)
}

// EachOfRMPPClasses is Each for all MADs of the classes that have RMPP. It reads no other packet.
func (r *Reader) EachOfRMPPClasses(ctx context.Context, visit Visitor) error {
	x := &r.store.index
	return r.each(ctx, 1, Last, func(number uint64) bool { return x.ofRMPPClasses.has(number) && x.get(number).inWindow }, visit)
}

// each is Each for the frames that wanted accepts, whether in the window or not.
func (r *Reader) each(ctx context.Context, first, last uint64, wanted func(number uint64) bool, visit Visitor) error {
	s := r.store
	s.mutex.Lock()
	defer s.mutex.Unlock()
	low, high := max(min(first, last), 1), min(max(first, last), s.index.frames)
	number, step := int64(low), int64(1)
	if last < first {
		number, step = int64(high), -1
	}
	for done := 0; int64(low) <= number && number <= int64(high); number, done = number+step, done+1 {
		if done%batchSize == batchSize-1 {
			s.reportProgress(1, float64(done)/float64(high-low+1))
			if err := s.yield(ctx); err != nil {
				return err
			}
		}
		if !wanted(uint64(number)) && s.index.err == nil {
			continue
		}
		err := r.load(uint64(number))
		if err == nil && r.completesTransfer() {
			err = r.reassemble(func() error { return s.yield(ctx) })
		}
		if err == nil {
			err = visit(&r.frame)
		}
		if err != nil && !errors.Is(err, ErrNoFrame) {
			return err
		}
	}
	return nil
}

// Last stands for the end of the capture in a call of Each.
const Last = math.MaxInt64

func (r *Reader) load(number uint64) error {
	s := r.store
	if number == 0 || number > s.index.frames {
		return ErrNoFrame
	}
	found := s.index.get(number)
	if found.offset == 0 {
		if s.index.err != nil {
			return s.index.err
		}
		return ErrNoFrame
	}
	in := s.inputs[found.input]
	if in != r.input {
		r.moveTo(in)
	}
	if err := r.cursor.ReadAt(found.offset, &r.frame.Packet); err != nil {
		return in.named(fmt.Errorf("cannot read frame %d again; was the file changed? %w", number, err))
	}
	r.frame.Timestamp = found.timestamp
	r.frame.Locate(in.origin(r.frame.Interface).label(&r.frame, number))
	r.frame.Facts = found.facts
	r.frame.Names = s.analysis.Fabric()
	r.frame.Start, r.frame.Previous = s.status.FirstTimestamp, found.timestamp
	if before, previous := s.index.atOrBefore(number - 1); before != 0 {
		r.frame.Previous = previous.timestamp
	}
	return nil
}

func (r *Reader) moveTo(in *input) {
	// Each cursor has a buffer, so the finished files of a long series must not keep theirs.
	if r.cursors[in] == nil {
		if len(r.cursors) >= mostOpenFiles {
			clear(r.cursors)
		}
		r.cursors[in] = in.packets.NewCursor(in.contents)
	}
	r.input, r.cursor = in, r.cursors[in]
}

// Transaction returns the frames, in order, of the transaction that
// Facts.Transaction names.
func (s *Store) Transaction(first uint64) []uint64 {
	s.lockForLookup()
	defer s.mutex.Unlock()
	return s.members(first, transactionRing)
}

// Connection returns the MADs, in order, of the CM connection that
// Facts.Connection names.
func (s *Store) Connection(first uint64) []uint64 {
	s.lockForLookup()
	defer s.mutex.Unlock()
	return s.members(first, connectionRing)
}

func (s *Store) members(first uint64, previous ring) []uint64 {
	if first == 0 || first > s.index.frames {
		return nil
	}
	var numbers []uint64
	for number := *previous(s.index.get(first)); number > first; number = *previous(s.index.get(number)) {
		numbers = append(numbers, number)
	}
	numbers = append(numbers, first)
	slices.Reverse(numbers)
	return numbers
}

// lockingNames serves a frame that is used outside the store's mutex.
type lockingNames struct{ store *Store }

func (n lockingNames) NodeName(node dissect.NodeID) string {
	n.store.lockForLookup()
	defer n.store.mutex.Unlock()
	return n.store.analysis.Fabric().NodeName(node)
}

func (n lockingNames) NodeGUID(node dissect.NodeID) uint64 {
	n.store.lockForLookup()
	defer n.store.mutex.Unlock()
	return n.store.analysis.Fabric().NodeGUID(node)
}
