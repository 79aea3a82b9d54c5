package report

import (
	"cmp"
	"io"
	"runtime"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/view/store"
)

// PacketSink is either kind of packet writer.
type PacketSink interface {
	Write(*dissect.Frame) error
	Flush() error
	store.Borrower
}

// WritePackets calls scan with the fastest writer for the options on this
// machine, and flushes it afterwards. The output is that of a PacketWriter.
func WritePackets(out io.Writer, options PacketOptions, scan func(PacketSink) error) error {
	// A few columns cost less to write than to hand over.
	workers := runtime.GOMAXPROCS(0)
	if workers == 1 || len(options.Columns.Fields) > 0 || options.CSV {
		writer := NewPacketWriter(out, options)
		err := scan(writer)
		return cmp.Or(writer.Flush(), err)
	}
	const mostWorkers = 4
	relay := newRelay(out, newPacketFormat(options), min(workers, mostWorkers))
	err := scan(relay)
	return cmp.Or(relay.Close(), err)
}

func newRelay(out io.Writer, format packetFormat, workers int) *dissect.Relay {
	extent := dissect.AllFields
	if !format.options.JSON && !format.lines.Unaligned {
		// How a line is aligned depends on all those before it.
		workers, extent = 1, dissect.Summaries
	}
	presenters := make([]dissect.Presenter, workers)
	for i := range presenters {
		presenters[i] = &batchWriter{out: out, format: format}
	}
	return dissect.NewRelay(extent, presenters...)
}

// batchWriter formats batches of packets on a goroutine of its own.
type batchWriter struct {
	out    io.Writer
	format packetFormat
	frame  dissect.Frame
	buffer []byte
}

func (w *batchWriter) Prepare(batch *dissect.Batch) {
	buffer := w.buffer[:0]
	w.format.lines.Previous = batch.Previous
	for frame := range batch.Drain(&w.frame) {
		buffer = w.format.appendPacket(buffer, frame)
	}
	w.buffer = buffer
}

func (w *batchWriter) Deliver() (err error) {
	if len(w.buffer) > 0 {
		_, err = w.out.Write(w.buffer)
	}
	return err
}
