package report

import (
	"cmp"
	"io"
	"runtime"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
)

// PacketSink is either kind of packet writer.
type PacketSink interface {
	Write(*dissect.Frame) error
	Flush() error
}

// WritePackets calls scan with the fastest writer for the options on this
// machine, and flushes it afterwards. The output is that of a PacketWriter.
func WritePackets(out io.Writer, options PacketOptions, scan func(PacketSink) error) error {
	var sink PacketSink
	// A few columns cost less to write than to hand over.
	if workers := runtime.GOMAXPROCS(0); workers > 1 && len(options.Columns.Fields) == 0 && !options.CSV {
		parallel := newParallelWriter(out, newPacketFormat(options), workers)
		defer close(parallel.work)
		sink = parallel
	} else {
		sink = NewPacketWriter(out, options)
	}
	err := scan(sink)
	return cmp.Or(sink.Flush(), err)
}

// parallelWriter formats batches of packets on other goroutines, which take
// turns to write, while the caller reads and analyses the next ones.
type parallelWriter struct {
	work, idle chan *job
	filling    *job
	batchSize  int
	// written gets the outcome of the last job sent, once it has written.
	written chan error
	last    int64 // the timestamp of the last packet
	err     error
}

// job is a batch on its way to a worker and back.
type job struct {
	dissect.Batch
	previous      int64
	turn, written chan error
	err           error
}

func newParallelWriter(out io.Writer, format packetFormat, workers int) *parallelWriter {
	// Batches are as large as leaves their output in the processor's cache.
	const mostWorkers, linesBatch, fieldsBatch = 4, 256 << 10, 64 << 10
	w := &parallelWriter{batchSize: fieldsBatch, written: make(chan error, 1)}
	onlyLines := !format.options.JSON && !format.lines.Unaligned
	if workers = min(workers, mostWorkers); onlyLines {
		// How a line is aligned depends on all those before it.
		workers, w.batchSize = 1, linesBatch
	}
	jobs := 2*workers + 2
	w.work, w.idle = make(chan *job, jobs), make(chan *job, jobs)
	for range jobs {
		w.idle <- &job{Batch: dissect.Batch{WithoutGUIDs: onlyLines}}
	}
	w.filling = <-w.idle
	for range workers {
		go w.serve(out, format)
	}
	w.written <- nil
	return w
}

func (w *parallelWriter) serve(out io.Writer, format packetFormat) {
	var buffer []byte
	reused := new(dissect.Frame)
	for j := range w.work {
		buffer, format.lines.Previous = buffer[:0], j.previous
		for frame := range j.Drain(reused) {
			buffer = format.appendPacket(buffer, frame)
		}
		if j.err = <-j.turn; j.err == nil {
			_, j.err = out.Write(buffer)
		}
		j.written <- j.err
		w.idle <- j
	}
}

func (w *parallelWriter) Write(f *dissect.Frame) error {
	w.filling.Add(f)
	if w.last = f.Timestamp; w.filling.Size() >= w.batchSize {
		w.send()
	}
	return w.err
}

func (w *parallelWriter) send() {
	j := w.filling
	j.turn, j.written = w.written, make(chan error, 1)
	w.written = j.written
	w.work <- j
	w.filling = <-w.idle
	w.filling.previous, w.err = w.last, cmp.Or(w.err, w.filling.err)
}

func (w *parallelWriter) Flush() error {
	if w.filling.Size() > 0 {
		w.send()
	}
	w.err = <-w.written
	w.written <- w.err
	return w.err
}
