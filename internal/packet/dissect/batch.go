package dissect

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/madcap-ib/madcap/internal/sys/prefetch"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/pcapng"
)

// Batch holds copies of frames, with the names that their nodes had at the time,
// so that another goroutine can present them while the scan goes on.
type Batch struct {
	// Previous is the timestamp of the frame before the first, or zero.
	Previous int64

	// withoutGUIDs saves looking up the nodes' GUIDs, which summaries do not show.
	withoutGUIDs bool
	copies       []frameCopy
	// bytes has the data of the frames that are not lent.
	bytes []byte
	// extras is for the frames that have any, and points into bytes.
	extras   []frameExtras
	comments [][]byte
}

// frameCopy is a Frame without what Locate can find again.
type frameCopy struct {
	facts                      Facts
	timestamp, start, previous int64
	number                     uint64
	origin                     *capmeta.Interface
	data                       []byte
	names                      [2]string
	guids                      [2]uint64

	length, iface uint32
	link          pcapng.LinkType
	direction     pcapng.Direction
	hasExtras     bool
}

// frameExtras is the part of a frame's copy that a sweep's frames lack.
type frameExtras struct {
	drops       uint64
	reassembled []byte
	comments    [][]byte
}

func (b *Batch) add(f *Frame) {
	if len(b.copies) == cap(b.copies) {
		b.copies = slices.Grow(b.copies, 1)
	}
	b.copies = b.copies[:len(b.copies)+1]
	c := &b.copies[len(b.copies)-1]
	c.timestamp, c.start, c.previous, c.number = f.Timestamp, f.Start, f.Previous, f.Number
	c.length, c.iface, c.link, c.direction = uint32(f.Length), uint32(f.Interface), f.link, f.Direction
	if c.origin, c.data = f.Origin, f.Data; !f.IsLent {
		c.data = b.keep(f.Data)
	}
	if c.hasExtras = f.Drops != 0 || f.Reassembled != nil || len(f.Comments) > 0; c.hasExtras {
		b.addExtras(f)
	}
	c.names[source] = f.nameOf(f.Facts.Source.Node)
	c.names[destination] = f.nameOf(f.Facts.Destination.Node)
	if !b.withoutGUIDs {
		c.guids[source], c.guids[destination] = f.nodeGUID(source), f.nodeGUID(destination)
	}
	c.facts = f.Facts
}

func (b *Batch) addExtras(f *Frame) {
	first := len(b.comments)
	for _, comment := range f.Comments {
		b.comments = append(b.comments, b.keep(comment))
	}
	b.extras = append(b.extras, frameExtras{f.Drops, b.keep(f.Reassembled), slices.Clip(b.comments[first:])})
}

func (b *Batch) keep(data []byte) []byte {
	if data == nil {
		return nil
	}
	start := len(b.bytes)
	b.bytes = append(b.bytes, data...)
	return slices.Clip(b.bytes[start:])
}

// size returns roughly how many bytes the copies take.
func (b *Batch) size() int {
	const perCopy, perComment = 256, 32
	return len(b.bytes) + perCopy*len(b.copies) + perComment*len(b.comments)
}

// Drain puts the frames in f one by one, and empties the batch. Each goroutine
// keeps its own f, which remembers the text that it has written.
func (b *Batch) Drain(f *Frame) iter.Seq[*Frame] {
	const framesAhead = 4
	return func(yield func(*Frame) bool) {
		copies, extras := b.copies, b.extras
		b.copies, b.bytes, b.extras, b.comments = copies[:0], b.bytes[:0], extras[:0], b.comments[:0]
		for i := range copies {
			// Another processor has read the data.
			if later := i + framesAhead; later < len(copies) {
				prefetch.Start(unsafe.SliceData(copies[later].data))
			}
			c := &copies[i]
			f.Timestamp, f.Start, f.Previous, f.Number = c.timestamp, c.start, c.previous, c.number
			f.Length, f.Interface, f.Direction = int(c.length), int(c.iface), c.direction
			f.Drops, f.Comments = 0, nil
			f.Data, f.Origin, f.copied = c.data, c.origin, c
			f.Locate(c.link)
			if f.Facts = c.facts; c.hasExtras {
				f.Drops, f.Reassembled, f.Comments, extras = extras[0].drops, extras[0].reassembled, extras[0].comments, extras[1:]
			}
			if !yield(f) {
				return
			}
		}
	}
}
