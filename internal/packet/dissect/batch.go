package dissect

import (
	"iter"
	"slices"

	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/pcapng"
)

// Batch holds copies of frames, with the names that their nodes had at the time,
// so that another goroutine can present them while the scan goes on.
type Batch struct {
	// WithoutGUIDs saves looking up the nodes' GUIDs, which lines do not show.
	WithoutGUIDs bool

	copies []frameCopy
	// bytes has each frame's data and reassembled transfer in turn, and comments
	// points into it too.
	bytes    []byte
	comments [][]byte
}

// frameCopy is a Frame without what Locate can find again.
type frameCopy struct {
	timestamp, start, previous int64
	drops                      uint64
	origin                     *capmeta.Interface
	data, reassembled          []byte
	facts                      Facts
	names                      [2]string
	guids                      [2]uint64

	number                  uint64
	length, iface, comments uint32
	link                    pcapng.LinkType
	direction               pcapng.Direction
}

// Add copies a frame, whose Origin must not change afterwards.
func (b *Batch) Add(f *Frame) {
	b.copies = slices.Grow(b.copies, 1)[:len(b.copies)+1]
	c := &b.copies[len(b.copies)-1]
	c.timestamp, c.start, c.previous, c.drops = f.Timestamp, f.Start, f.Previous, f.Drops
	c.number, c.length, c.iface, c.comments = f.Number, uint32(f.Length), uint32(f.Interface), uint32(len(f.Comments))
	c.link, c.direction, c.origin = f.link, f.Direction, f.Origin
	c.facts = f.Facts
	c.data, c.reassembled = b.keep(f.Data), b.keep(f.Reassembled)
	c.names[source] = f.nodeName(source)
	c.names[destination] = f.nodeName(destination)
	if c.guids = [2]uint64{}; !b.WithoutGUIDs {
		c.guids[source], c.guids[destination] = f.nodeGUID(source), f.nodeGUID(destination)
	}
	for _, comment := range f.Comments {
		b.comments = append(b.comments, b.keep(comment))
	}
}

func (b *Batch) keep(data []byte) []byte {
	if data == nil {
		return nil
	}
	start := len(b.bytes)
	b.bytes = append(b.bytes, data...)
	return b.bytes[start:]
}

// Size returns roughly how many bytes the copies take.
func (b *Batch) Size() int {
	const perCopy, perComment = 256, 24
	return len(b.bytes) + perCopy*len(b.copies) + perComment*len(b.comments)
}

// Drain puts the frames in f one by one, and empties the batch. Each goroutine
// keeps its own f, which remembers the text that it has written.
func (b *Batch) Drain(f *Frame) iter.Seq[*Frame] {
	return func(yield func(*Frame) bool) {
		copies, comments := b.copies, b.comments
		b.copies, b.bytes, b.comments = b.copies[:0], b.bytes[:0], b.comments[:0]
		for i := range copies {
			c := &copies[i]
			f.Timestamp, f.Start, f.Previous, f.Drops = c.timestamp, c.start, c.previous, c.drops
			f.Number, f.Length, f.Interface, f.Direction = c.number, int(c.length), int(c.iface), c.direction
			f.Data, f.Origin, f.copied = c.data, c.origin, c
			if c.comments > 0 || len(f.Comments) > 0 {
				f.Comments, comments = comments[:c.comments], comments[c.comments:]
			}
			f.Locate(c.link)
			f.Facts = c.facts
			f.Reassembled = c.reassembled
			if !yield(f) {
				return
			}
		}
	}
}
