package store

import (
	"cmp"
	"errors"
	"io"
	"unsafe"

	"github.com/madcap-ib/madcap/internal/analysis/exchange"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
)

const (
	pageEntries = 1024
	cachedPages = 64
	// cachedInOrder is enough where frames are written and read in order.
	cachedInOrder = 8
)

// entry is what the index keeps per frame: where it lies and what analysis
// found. The frames of a transaction, and those of a connection, form a ring:
// each names the one before it, and the first names the last. A number that
// belongs to no packet, such as a custom block's, has offset zero.
type entry struct {
	facts                 dissect.Facts
	offset                int64
	timestamp             int64
	previousInTransaction uint64
	previousInConnection  uint64
	input                 uint32
	isMAD, inWindow       bool
}

// page is the unit in which the index moves between memory and its file.
type page struct {
	entries [pageEntries]entry
	number  uint64
	dirty   bool
	used    bool
}

// bytes views the entries as they lie in memory. They hold no pointers, and the
// file never outlives the process.
func (p *page) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&p.entries)), unsafe.Sizeof(p.entries))
}

// offset returns the page's place in the file.
func (p *page) offset() int64 { return int64(p.number) * int64(unsafe.Sizeof(p.entries)) }

// index maps frame numbers to entries in bounded memory. Pages that do not fit
// go to a scratch file, so a small capture never touches the disk.
type index struct {
	frames uint64
	// ofRMPPClasses holds the MADs of the classes that have RMPP.
	ofRMPPClasses bitmap
	// cacheSize is how many pages stay in memory; 0 means cachedPages.
	cacheSize int
	// err is the first failure of the file. Entries read after it may be zero.
	err error

	pages  map[uint64]*page
	clock  []*page
	hand   int
	recent *page
	file   *scratchFile
	// unwritten holds dirty pages that have left the cache, until writeBack has
	// put them in the file. They are not changed meanwhile.
	unwritten map[uint64]*page
	// spare holds pages for reuse.
	spare []*page
}

// add records the next frame.
func (x *index) add(frame *dissect.Frame, input int, inWindow bool) {
	var inTransaction, inConnection uint64
	if first := frame.Facts.Transaction; first != 0 {
		inTransaction = x.link(first, frame.Number, transactionRing)
	}
	if first := frame.Facts.Connection; first != 0 && frame.IsMAD() {
		inConnection = x.link(first, frame.Number, connectionRing)
	}
	if frame.IsMAD() && frame.Class().HasRMPP() {
		x.ofRMPPClasses.set(frame.Number, true)
	}
	e := x.edit(frame.Number)
	e.facts = frame.Facts
	e.offset, e.timestamp, e.previousInTransaction, e.previousInConnection = frame.Offset, frame.Timestamp, inTransaction, inConnection
	e.input, e.isMAD, e.inWindow = uint32(input), frame.IsMAD(), inWindow
	x.frames = frame.Number
}

// ring picks one of an entry's links.
type ring func(*entry) *uint64

func transactionRing(e *entry) *uint64 { return &e.previousInTransaction }
func connectionRing(e *entry) *uint64  { return &e.previousInConnection }

// link makes number the last member of the ring that starts at first, and
// returns the member before it.
func (x *index) link(first, number uint64, previous ring) uint64 {
	if first >= number {
		return number
	}
	last := previous(x.edit(first))
	before := *last
	*last = number
	return before
}

// revise lets analysis change its mind about an earlier frame.
func (x *index) revise(number uint64, revision exchange.Revision) {
	if number != 0 && number <= x.frames {
		revision.Apply(&x.edit(number).facts)
	}
}

// get returns an entry that stays valid until the index is next used.
func (x *index) get(number uint64) *entry {
	if x.recent == nil || x.recent.number != number/pageEntries {
		x.turnTo(number)
	}
	return &x.recent.entries[number%pageEntries]
}

// atOrBefore is get for the last packet up to number. Without one it returns zero and an empty entry.
func (x *index) atOrBefore(number uint64) (uint64, *entry) {
	for number > 0 && x.get(number).offset == 0 {
		number--
	}
	return number, x.get(number)
}

// edit is get for an entry that the caller will change.
func (x *index) edit(number uint64) *entry {
	found := x.get(number)
	x.recent.dirty = true
	return found
}

// turnTo makes the page of a frame the recent one.
func (x *index) turnTo(frame uint64) {
	found := x.pages[frame/pageEntries]
	if found == nil {
		found = x.load(frame / pageEntries)
	}
	found.used, x.recent = true, found
}

func (x *index) load(number uint64) *page {
	free := x.freePage()
	free.number, free.dirty = number, false
	x.pages[number] = free
	if waiting := x.unwritten[number]; waiting != nil {
		free.entries = waiting.entries
		return free
	}
	read := 0
	if x.file != nil && number <= x.frames/pageEntries {
		var err error
		// A page past the end of the file held no frame.
		if read, err = x.file.ReadAt(free.bytes(), free.offset()); !errors.Is(err, io.EOF) {
			x.fail(err)
		}
	}
	clear(free.bytes()[read:])
	return free
}

// freePage returns a new page, or evicts one that has not been used lately. Its entries are stale.
func (x *index) freePage() *page {
	size := cmp.Or(x.cacheSize, cachedPages)
	if len(x.clock) < size {
		if x.pages == nil {
			x.pages, x.unwritten = make(map[uint64]*page, cachedPages), map[uint64]*page{}
		}
		x.clock = append(x.clock, new(page))
		return x.clock[len(x.clock)-1]
	}
	for ; x.clock[x.hand].used; x.hand = (x.hand + 1) % size {
		x.clock[x.hand].used = false
	}
	victim := x.clock[x.hand]
	delete(x.pages, victim.number)
	if victim.dirty {
		victim = x.setAside(victim)
	}
	x.clock[x.hand] = victim
	x.hand = (x.hand + 1) % size
	return victim
}

func (x *index) fail(err error) {
	if err != nil && x.err == nil {
		x.err = scratchError(err)
	}
}

func (x *index) close() error {
	if x.file == nil {
		return nil
	}
	return x.file.Close()
}
