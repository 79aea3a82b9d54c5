package pcapng

import (
	"io"
	"sort"
)

// Cursor reads packets by offset from a file that a [Reader] has passed over.
// It may be used while the Reader goes on, but by one goroutine at a time; make
// one for each.
type Cursor struct {
	reader *Reader
	file   io.ReaderAt

	// window holds the file's bytes from windowOffset on.
	window       []byte
	windowOffset int64
	readAhead    int

	// section holds for offsets from section.offset up to and including
	// checked. Past that the Reader may have met more sections or interfaces.
	section layout
	checked int64
}

// NewCursor returns a Cursor on file, which must hold the bytes that r reads.
func (r *Reader) NewCursor(file io.ReaderAt) *Cursor {
	return &Cursor{reader: r, file: file, checked: -1}
}

// ReadAt reads the packet that the Reader returned with the given Offset. It
// reads ahead while offsets rise in small steps, so a scan costs few system
// calls.
func (c *Cursor) ReadAt(offset int64, p *Packet) error {
	if offset < c.section.offset || offset > c.checked {
		c.section, c.checked = c.reader.layoutAt(offset)
	}
	var data []byte
	if at := offset - c.windowOffset; at >= 0 && at <= int64(len(c.window)) {
		data = c.window[at:]
	}
	p.Number = 0
	for {
		size, isPacket, err := c.section.decode(data, offset, p)
		switch {
		case isPacket || err != nil:
			return err
		case size <= len(data):
			return damaged(offset, "no packet starts here")
		}
		if data, err = c.load(offset, size); err != nil {
			return err
		}
	}
}

// load moves the window to offset, and returns at least size bytes.
func (c *Cursor) load(offset int64, size int) ([]byte, error) {
	const minReadAhead = 1 << 10
	if step := offset - c.windowOffset; step >= 0 && step <= int64(len(c.window)+minReadAhead) {
		c.readAhead = min(max(2*c.readAhead, minReadAhead), defaultBufferSize)
	} else {
		c.readAhead = minReadAhead
	}
	want := max(size, c.readAhead)
	if cap(c.window) < want {
		c.window = make([]byte, want)
	}
	n, err := c.file.ReadAt(c.window[:want], offset)
	c.window, c.windowOffset = c.window[:n], offset
	switch {
	case n >= size:
		return c.window, nil
	case err == nil || endOfInput(err):
		return nil, &TruncatedError{Offset: offset}
	}
	return nil, err
}

// layoutAt returns the layout of the section that holds offset, and the last
// offset for which that answer is final.
func (r *Reader) layoutAt(offset int64) (section layout, last int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	next := max(1, sort.Search(len(r.layouts), func(i int) bool { return r.layouts[i].offset > offset }))
	if next < len(r.layouts) {
		return r.layouts[next-1], r.layouts[next].offset - 1
	}
	return r.layouts[next-1], max(offset, r.described.Load())
}
