// Package readahead reads a file on a second goroutine and lends out the
// buffers, so that a scan neither waits for system calls nor copies again.
package readahead

import (
	"errors"
	"io"
	"slices"
)

const (
	chunkSize = 256 << 10
	chunks    = 8
	// headroom comes before each chunk, for the unread end of the one before.
	headroom = 4 << 10
)

// chunk is a buffer whose bytes from headroom to end hold one read.
type chunk struct {
	buffer []byte
	// offset is where the read starts, if the source is a file.
	offset int64
	end    int
	err    error
	// filled gets a value after each read.
	filled chan struct{}
	// release lets the next read begin.
	release func()
}

// Reader is a file or a stream being read ahead. Its first error, io.EOF too, is final.
type Reader struct {
	// Advanced, if set, is told the size of each chunk as it is taken.
	Advanced func(bytes int)
	// Left, if set, is told as the caller leaves a chunk, which then stays as it is until
	// release is called. Any goroutine may call that, in the order of the chunks.
	Left func(release func())

	read func(p []byte, offset int64) (int, error)
	// ring has the chunks, which are lent in turn. taken counts the loans, and left those that have ended.
	ring        [chunks]chunk
	taken, left int64
	// empty has the chunks that nobody has begun to fill. For a file, shared is
	// the same channel, and for a stream nil.
	empty, shared chan *chunk
	closed        chan struct{}
	err           error
	// unread is what Read has yet to return.
	unread []byte
}

// New starts to read a stream. Close ends that.
func New(source io.Reader) *Reader {
	return start(func(p []byte, _ int64) (int, error) { return source.Read(p) })
}

// NewAt is New for a file. A caller that would have to wait reads a later chunk meanwhile.
func NewAt(source io.ReaderAt) *Reader {
	r := start(source.ReadAt)
	r.shared = r.empty
	return r
}

func start(read func([]byte, int64) (int, error)) *Reader {
	r := &Reader{read: read, empty: make(chan *chunk, chunks), closed: make(chan struct{})}
	for i := range r.ring {
		c := &r.ring[i]
		c.buffer, c.offset, c.filled = make([]byte, headroom+chunkSize), int64(i)*chunkSize, make(chan struct{}, 1)
		c.release = func() { r.empty <- c }
		c.release()
	}
	go r.fillAll()
	return r
}

func (r *Reader) fillAll() {
	for err := error(nil); err == nil; {
		select {
		case c := <-r.empty:
			err = r.fill(c)
		case <-r.closed:
			return
		}
	}
}

func (r *Reader) fill(c *chunk) error {
	n, err := r.read(c.buffer[headroom:], c.offset)
	c.end, c.err = headroom+n, err
	c.filled <- struct{}{}
	return err
}

// await waits until c is filled.
func (r *Reader) await(c *chunk) {
	for len(c.filled) == 0 {
		select {
		case <-c.filled:
			return
		case other := <-r.shared:
			_ = r.fill(other) // The chunk keeps the error.
		}
	}
	<-c.filled
}

// Extend returns rest followed by the next chunk, and leaves the one before, whose
// memory it will reuse. An error comes with rest alone.
func (r *Reader) Extend(rest []byte) ([]byte, error) {
	if r.err != nil {
		return rest, r.err
	}
	next := &r.ring[r.taken%chunks]
	// A file may have grown since this chunk was read, and before the last one was.
	if r.await(next); r.shared != nil && errors.Is(next.err, io.EOF) {
		_ = r.fill(next) // The chunk keeps the error.
		r.await(next)
	}
	var extended []byte
	if len(rest) <= headroom {
		extended = next.buffer[headroom-len(rest) : next.end]
		copy(extended, rest)
	} else {
		extended = slices.Concat(rest, next.buffer[headroom:next.end])
	}
	r.leave()
	r.taken++
	if r.err = next.err; r.Advanced != nil {
		r.Advanced(next.end - headroom)
	}
	return extended, nil
}

// leave gives up the chunks before the one being taken. Waking the goroutine costs
// time, so while that is far ahead they are kept to be released together.
func (r *Reader) leave() {
	if isFarAhead := len(r.ring[(r.taken+chunks/2)%chunks].filled) > 0; isFarAhead && r.Left == nil {
		return
	}
	for ; r.left < r.taken; r.left++ {
		c := &r.ring[r.left%chunks]
		if c.offset += chunks * chunkSize; r.Left != nil {
			r.Left(c.release)
		} else {
			c.release()
		}
	}
}

// Read copies, for a caller that does not use Extend.
func (r *Reader) Read(p []byte) (n int, err error) {
	for len(r.unread) == 0 && err == nil {
		r.unread, err = r.Extend(nil)
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, err
}

// Close stops the reading goroutine. Chunks may still be released, but the Reader
// must not be used.
func (r *Reader) Close() error {
	close(r.closed)
	return nil
}
