package dissect

import "cmp"

// Relay hands frames to other goroutines, in batches, while its caller
// reads and analyses the next ones.
type Relay struct {
	work, idle chan *job
	filling    *job
	batchSize  int
	// delivered gets the outcome of the last job sent, once it is delivered.
	delivered chan error
	err       error
}

// Presenter is the work of one of a Relay's goroutines.
type Presenter interface {
	// Prepare drains a batch, while other Presenters may drain theirs.
	Prepare(*Batch)
	// Deliver follows it. Batches are delivered one at a time and in order, until one fails.
	Deliver() error
}

// job is a batch on its way to a Presenter and back.
type job struct {
	Batch
	turn, delivered chan error
	err             error
	// release, if set, is called after the delivery, or in its place.
	release func()
}

// Extent says how much of each frame a Relay's presenters write.
type Extent uint8

// The extents.
const (
	Summaries Extent = iota
	AllFields
)

// batchSizes are as large as leaves a batch's output in the processor's cache.
var batchSizes = [...]int{Summaries: 256 << 10, AllFields: 64 << 10}

// NewRelay starts a goroutine for each presenter. Close ends them.
func NewRelay(extent Extent, presenters ...Presenter) *Relay {
	jobs := 2*len(presenters) + 2
	r := &Relay{work: make(chan *job, jobs), idle: make(chan *job, jobs), batchSize: batchSizes[extent], delivered: make(chan error, 1)}
	for range jobs {
		r.idle <- &job{Batch: Batch{withoutGUIDs: extent == Summaries}}
	}
	r.filling = <-r.idle
	for _, p := range presenters {
		go r.serve(p)
	}
	r.delivered <- nil
	return r
}

func (r *Relay) serve(p Presenter) {
	for j := range r.work {
		p.Prepare(&j.Batch)
		if j.err = <-j.turn; j.err == nil {
			j.err = p.Deliver()
		}
		if j.release != nil {
			j.release()
		}
		j.delivered <- j.err
		r.idle <- j
	}
}

// Write copies a frame, but for Data that is lent. Its Origin must not change afterwards.
// It returns the error of an earlier delivery.
func (r *Relay) Write(f *Frame) error {
	if r.filling.add(f); r.filling.size() >= r.batchSize {
		r.send(nil)
	}
	return r.err
}

// GiveBack has release called once the frames written so far are done with.
func (r *Relay) GiveBack(release func()) { r.send(release) }

func (r *Relay) send(release func()) {
	j, last := r.filling, r.filling.Previous
	if j.release = release; len(j.copies) > 0 {
		last = j.copies[len(j.copies)-1].timestamp
	}
	j.turn, j.delivered = r.delivered, make(chan error, 1)
	r.delivered = j.delivered
	r.work <- j
	r.filling = <-r.idle
	r.filling.Previous, r.err = last, cmp.Or(r.err, r.filling.err)
}

// Flush waits until all frames are delivered, and the presenters are idle.
func (r *Relay) Flush() error {
	if len(r.filling.copies) > 0 {
		r.send(nil)
	}
	r.err = <-r.delivered
	r.delivered <- r.err
	return r.err
}

// Close flushes the Relay and ends its goroutines.
func (r *Relay) Close() error {
	defer close(r.work)
	return r.Flush()
}
