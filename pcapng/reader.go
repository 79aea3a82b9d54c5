package pcapng

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/madcap-ib/madcap/internal/sys/prefetch"
	"github.com/madcap-ib/madcap/internal/sys/readahead"
)

const (
	// defaultBufferSize makes system calls rare and still fits a processor's cache.
	defaultBufferSize = 128 << 10
	minBufferSize     = 512
)

// Reader reads a pcapng or classic pcap file from start to end. It keeps the
// sections and interfaces that it meets: up to 131,072 of each, with 64 MiB of
// text in all. More than that counts as damage.
//
// One goroutine may call Next while others call the remaining methods.
type Reader struct {
	source io.Reader
	// buffer[start:end] is unread, and buffer[start] is at offset in the file.
	buffer     []byte
	start, end int
	offset     int64
	// pending is an error that arrived together with data.
	pending error
	number  int64
	current layout
	// described is an offset up to which layouts is known to be complete.
	described atomic.Int64
	// optionBytes is the memory that the text of sections and interfaces takes.
	optionBytes int
	snapshot    snapshotJoiner

	// mutex guards what follows. The slices only ever grow.
	mutex      sync.Mutex
	layouts    []layout
	sections   []Section
	interfaces []Interface
	statistics map[int]Statistics
}

// NewReader reads the file header from r, which should not be buffered. Input
// that may be compressed goes through [Decompress] first.
func NewReader(r io.Reader) (*Reader, error) {
	return NewReaderSize(r, defaultBufferSize)
}

// NewReaderSize is like [NewReader] with a buffer of the given size. The buffer
// grows only for a record that does not fit.
func NewReaderSize(r io.Reader, size int) (*Reader, error) {
	reader := &Reader{source: r, buffer: make([]byte, max(size, minBufferSize))}
	if err := reader.readFileHeader(); err != nil {
		return nil, err
	}
	return reader, nil
}

func (r *Reader) readFileHeader() error {
	if err := r.fill(magicSize); errors.Is(err, io.EOF) {
		return ErrEmpty
	} else if err != nil && (!endOfInput(err) || startsMagic(r.buffer[:r.end])) {
		return err
	}
	if binary.LittleEndian.Uint32(r.buffer) == blockSection {
		for len(r.sections) == 0 {
			size, _, err := r.current.decodeOtherBlock(r.buffer[r.start:r.end], r.offset, nil)
			if err == nil {
				err = r.advance(size)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if order, resolution, ok := classicMagic(r.buffer); ok {
		return r.readClassicHeader(order, resolution)
	}
	// More bytes only help to name the format, so failing to get them is harmless.
	_ = r.fill(r.end + 1)
	return notACapture(r.buffer[:r.end])
}

// Next reads the next packet into p, reusing p.Comments. It waits for input
// only when no whole record is buffered.
//
// At the end of the input Next returns [io.EOF], or a [*TruncatedError] inside
// a record. After either it may be called again, to follow a growing file.
// Damage gives a [*FormatError].
func (r *Reader) Next(p *Packet) error {
	for {
		size, isPacket, err := r.current.decode(r.buffer[r.start:r.end], r.offset, p)
		if isPacket {
			if r.snapshot.started {
				r.snapshot.end()
			}
			r.consumePacket(size, p)
			return nil
		}
		if err == nil {
			err = r.advance(size)
		}
		if err != nil {
			return err
		}
	}
}

// NextBuffered is Next for a packet of the usual kind that is the very next record
// and is wholly buffered, so it never waits. Otherwise it returns false, leaving
// the Reader as it was and p undefined.
//
//go:noinline
func (r *Reader) NextBuffered(p *Packet) bool {
	var size int
	if data := r.buffer[r.start:r.end]; r.current.isClassic {
		size = r.current.decodeClassic(data, p)
	} else {
		size = r.current.decodeEnhanced(data, p)
	}
	if size == 0 || r.snapshot.started {
		return false
	}
	p.Offset = r.offset
	r.consumePacket(size, p)
	// Another processor may have filled the buffer, and most records are of one size.
	const recordsAhead = 8
	if later := uint(r.start + recordsAhead*size); later < uint(len(r.buffer)) {
		prefetch.Start(&r.buffer[later])
	}
	return true
}

func (r *Reader) consumePacket(size int, p *Packet) {
	r.consume(size)
	r.number++
	p.Number = r.number
}

// advance reads more of an incomplete record, or passes one that is no packet.
func (r *Reader) advance(size int) error {
	if size > r.end-r.start {
		return r.fill(size)
	}
	err := r.readMetadata(r.buffer[r.start : r.start+size])
	if err == nil {
		r.consume(size)
	}
	return err
}

func (r *Reader) consume(size int) {
	r.start += size
	r.offset += int64(size)
}

// fill reads until size bytes are buffered. The buffer grows only as bytes
// arrive, so a false length allocates nothing.
func (r *Reader) fill(size int) error {
	if r.source == nil {
		return io.EOF
	}
	r.described.Store(r.offset - 1)
	if lender, ok := r.source.(*readahead.Reader); ok {
		return r.borrow(lender, size)
	}
	r.end = copy(r.buffer, r.buffer[r.start:r.end])
	r.start = 0
	const maxEmptyReads = 100
	for emptyReads := 0; r.end < size; {
		if err := r.pending; err != nil {
			r.pending = nil
			return r.explain(err)
		}
		if r.end == len(r.buffer) {
			r.buffer = append(r.buffer, make([]byte, min(len(r.buffer), size-r.end))...)
		}
		var n int
		n, r.pending = r.source.Read(r.buffer[r.end:])
		r.end += n
		if n > 0 {
			emptyReads = 0
		} else if emptyReads++; emptyReads == maxEmptyReads {
			return io.ErrNoProgress
		}
	}
	return nil
}

// borrow is fill for a source that lends its own buffers.
func (r *Reader) borrow(lender *readahead.Reader, size int) error {
	for r.end-r.start < size {
		extended, err := lender.Extend(r.buffer[r.start:r.end])
		if err != nil {
			return r.explain(err)
		}
		r.buffer, r.start, r.end = extended[:cap(extended)], 0, len(extended)
	}
	return nil
}

// explain turns an error of the source into the one that Next promises.
func (r *Reader) explain(err error) error {
	switch {
	case errors.Is(err, io.EOF) && r.start == r.end:
		return io.EOF
	case endOfInput(err):
		return &TruncatedError{Offset: r.offset}
	case r.offset == 0:
		return err
	}
	return fmt.Errorf("reading at offset %d: %w", r.offset, err)
}

// Release frees the buffer and the source of a Reader that has been read to its
// end. Next then returns [io.EOF]; all else, and any [Cursor], goes on working.
func (r *Reader) Release() {
	r.source, r.buffer, r.start, r.end, r.pending = nil, nil, 0, 0, nil
	r.described.Store(r.offset - 1)
}

// Sections returns the sections met so far. The caller must not change them.
func (r *Reader) Sections() []Section {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clip(r.sections)
}

// Interfaces returns the interfaces met so far, in all sections. The caller
// must not change them.
func (r *Reader) Interfaces() []Interface {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clip(r.interfaces)
}

// Statistics returns the latest statistics block met for an interface.
func (r *Reader) Statistics(index int) (statistics Statistics, ok bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	statistics, ok = r.statistics[index]
	return statistics, ok
}
