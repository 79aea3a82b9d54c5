package store

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"time"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/sys/capfile"
	"github.com/madcap-ib/madcap/internal/sys/cli"
	"github.com/madcap-ib/madcap/internal/sys/timespec"
	"github.com/madcap-ib/madcap/internal/wire/capmeta"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// Copy describes a pcapng file made from a store's frames.
type Copy struct {
	// Window narrows the store's, and gives the file what opening that window would.
	Window timespec.Period
	// Keep chooses among its frames; nil keeps them all.
	Keep func(*dissect.Frame) bool
	// Filter says in words what Keep leaves out. It is recorded in the file, so
	// that a later diagnosis does not take the gaps for silence.
	Filter string

	// EditSection, EditInterface and EditFrame, where set, change what is
	// written. EditFrame must replace Data or Comments, not write into them.
	EditSection   func(*pcapng.Section)
	EditInterface func(*pcapng.Interface)
	EditFrame     func(*dissect.Frame)
	// EditSnapshot does the same for the state of the fabric with which the file begins.
	EditSnapshot func([]byte) ([]byte, error)
	// EditAside has a second goroutine edit and write most frames, which then lack their
	// nodes' GUIDs. No two calls of EditFrame overlap. Writing then does not release the
	// store's mutex, so nothing else may be using the store.
	EditAside bool
}

// Save writes the frames read so far to a file, as WriteFile does, and returns
// their number.
func (s *Store) Save(ctx context.Context, target capfile.Target, how Copy) (written int, err error) {
	err = WriteFile(ctx, target, func(w io.Writer) error {
		written, err = s.WritePcapng(ctx, w, how)
		return err
	})
	return written, err
}

// WritePcapng writes the frames read so far to w and returns their number.
func (s *Store) WritePcapng(ctx context.Context, w io.Writer, how Copy) (written int, err error) {
	section, frames := s.mergedSection(), s.spanOf(how.Window)
	if how.EditSection != nil {
		how.EditSection(&section)
	}
	c := &copier{Copy: how, store: s, output: w}
	if c.writer, err = pcapng.NewWriter(c, section); err != nil {
		return 0, err
	}
	c.holdsMutex = !how.EditAside
	if err := c.writeSnapshot(ctx); err != nil {
		return 0, err
	}
	if frames.First <= frames.Last {
		if err := c.copyFrames(ctx, frames); err != nil {
			return 0, err
		}
	}
	return c.written, c.finish()
}

// mergedSection keeps each comment of the inputs once.
func (s *Store) mergedSection() pcapng.Section {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	merged := capmeta.NewSection("madview " + cli.Version())
	merged.Comments = append(merged.Comments, s.comments...)
	return merged
}

// copier carries out a Copy. Interfaces keep the numbers that the store gave them.
type copier struct {
	Copy
	store   *Store
	writer  *pcapng.Writer
	written int
	output  io.Writer
	// holdsMutex says that writer is used only with the store's mutex held.
	holdsMutex bool
	// aside, if set, has the use of writer and of EditFrame until it is flushed.
	aside *dissect.Relay
	// totals has an element for each interface that has been written.
	totals []copyTotals
	buffer []byte
	// last is the frame that was met last, and gaps those that no packet has marked yet.
	last uint64
	gaps []Gap
}

// copyTotals counts the losses of one interface.
type copyTotals struct {
	// pendingDrops were noted on frames that were left out.
	drops, pendingDrops uint64
}

// Write passes on what writer has buffered. Others use the store meanwhile,
// since the output may compress, or stall.
func (c *copier) Write(p []byte) (n int, err error) {
	if !c.holdsMutex {
		return c.output.Write(p)
	}
	if !c.store.unlocked(func() { n, err = c.output.Write(p) }) {
		return n, errClosed
	}
	return n, err
}

// writeSnapshot lets the copy stand alone, where its packets do not tell all that was known.
func (c *copier) writeSnapshot(ctx context.Context) error {
	snapshot, err := c.store.startSnapshot(ctx, c.Window)
	if snapshot != nil && c.EditSnapshot != nil {
		snapshot, err = c.EditSnapshot(snapshot)
	}
	if err != nil || snapshot == nil {
		return err
	}
	c.store.mutex.Lock()
	defer c.store.mutex.Unlock()
	if err := c.addInterfaces(); err != nil || len(c.totals) == 0 {
		return err
	}
	return c.writer.WriteSnapshot(snapshot)
}

func (c *copier) copyFrames(ctx context.Context, frames Range) (err error) {
	if c.EditAside && runtime.GOMAXPROCS(0) > 1 {
		c.aside = dissect.NewRelay(dissect.Summaries, &asideWriter{copier: c})
		defer func() { err, c.aside = cmp.Or(c.aside.Close(), err), nil }()
	}
	return c.store.NewReader().Each(ctx, frames.First, frames.Last, c.copyFrame)
}

func (c *copier) copyFrame(frame *dissect.Frame) error {
	if !c.Window.IsZero() && !c.Window.Contains(time.Unix(0, frame.Timestamp)) {
		return nil
	}
	if len(c.totals) < len(c.store.interfaces) {
		if err := c.addInterfaces(); err != nil {
			return err
		}
	}
	totals := &c.totals[frame.Interface]
	totals.drops += frame.Drops
	totals.pendingDrops += frame.Drops
	c.noteGaps(frame.Number)
	if c.Keep != nil && !c.Keep(frame) {
		return nil
	}
	c.written++
	drops, gap := totals.pendingDrops, c.takeGapComment(frame.Interface)
	if totals.pendingDrops = 0; c.aside != nil && drops == frame.Drops && gap == nil {
		return c.aside.Write(frame)
	}
	if err := c.flushAside(); err != nil {
		return err
	}
	return c.writeFrame(frame, drops, gap)
}

// writeFrame writes a frame with the losses since the last one, and any comment on a gap before it.
func (c *copier) writeFrame(frame *dissect.Frame, drops uint64, gap []byte) error {
	// The frame keeps its own list of comments, which its reader fills again.
	own := frame.Comments
	if c.EditFrame != nil {
		c.EditFrame(frame)
	}
	packet := frame.Packet
	frame.Comments = own
	if packet.Drops = drops; len(packet.Comments) > 0 || gap != nil {
		markGap(&packet, gap)
	}
	if frame.Origin.LinkType == pcapng.LinkTypeInfiniBand {
		c.buffer = ibwire.WrapInERF(&packet, c.buffer)
	}
	return c.writer.WritePacket(&packet)
}

// asideWriter is the part of a copier that runs on a second goroutine.
type asideWriter struct {
	copier *copier
	frame  dissect.Frame
	err    error
}

func (w *asideWriter) Prepare(batch *dissect.Batch) {
	for frame := range batch.Drain(&w.frame) {
		if w.err != nil {
			return
		}
		w.err = w.copier.writeFrame(frame, frame.Drops, nil)
	}
}

func (w *asideWriter) Deliver() error { return w.err }

func (c *copier) flushAside() error {
	if c.aside == nil {
		return nil
	}
	return c.aside.Flush()
}

// addInterfaces catches up with the store, which may meet more during a write.
func (c *copier) addInterfaces() error {
	if err := c.flushAside(); err != nil {
		return err
	}
	for len(c.totals) < len(c.store.interfaces) {
		described := c.store.interfaces[len(c.totals)]
		if described.LinkType == pcapng.LinkTypeInfiniBand {
			described.LinkType, described.SnapLength = pcapng.LinkTypeERF, 0
		}
		described = capmeta.WithFilter(described, c.Filter)
		if c.EditInterface != nil {
			c.EditInterface(&described)
		}
		if _, err := c.writer.AddInterface(described); err != nil {
			return err
		}
		c.totals = append(c.totals, copyTotals{})
	}
	return nil
}

// finish writes the inputs' statistics, and any loss that no packet carries.
func (c *copier) finish() error {
	s := c.store
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := c.addInterfaces(); err != nil {
		return err
	}
	// These are gathered first, as the inputs move on during a write.
	var statistics []pcapng.Statistics
	var stated []interfaceTotals
	if c.Window.IsZero() {
		stated = s.statedTotals()
	}
	for index, totals := range c.totals {
		var counts interfaceTotals
		if index < len(stated) {
			counts = stated[index]
		}
		if !counts.stated && totals.pendingDrops == 0 {
			continue
		}
		if !counts.stated {
			counts.Timestamp = s.status.LastTimestamp
		}
		// madcap's own count is exact, and leaves out what an earlier file of a series has.
		if counts.Interface = index; !counts.stated || counts.foreign {
			counts.Dropped = max(counts.Dropped, totals.drops)
		}
		statistics = append(statistics, counts.Statistics)
	}
	for _, counts := range statistics {
		if err := c.writer.WriteStatistics(counts); err != nil {
			return err
		}
	}
	return c.writer.Flush()
}
