package agent

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/madcap-ib/madcap/internal/dissect"
	"github.com/madcap-ib/madcap/pcapng"
)

// pipeline selects packets and writes them to the outputs, on the goroutine of
// whoever brings them.
type pipeline struct {
	config     *Config
	interfaces *interfaceTable
	// stop tells the sources to end.
	stop func()

	captured, filtered, notMADs atomic.Uint64
	// unsaved counts packets that an output accepted and then lost.
	unsaved atomic.Uint64
	flushes atomic.Uint64

	// gate keeps packets waiting until the outputs are open or never will be.
	// Only the supervisor touches the rest before release, and mutex guards it after.
	gate     chan struct{}
	released atomic.Bool
	mutex    sync.Mutex
	// accepting is false before the start, after an error and at the count limit.
	accepting bool
	outputs   []Output
	// origins are the interfaces that the outputs know.
	origins []*origin
	frame   dissect.Frame
	err     error
}

func newPipeline(config *Config, interfaces *interfaceTable) *pipeline {
	return &pipeline{config: config, interfaces: interfaces, gate: make(chan struct{})}
}

func (p *pipeline) release() {
	if !p.released.Swap(true) {
		close(p.gate)
	}
}

func (p *pipeline) lock() {
	if !p.released.Load() {
		<-p.gate
	}
	p.mutex.Lock()
}

// open opens the outputs and reports whether that worked. The supervisor calls
// it before release.
func (p *pipeline) open() bool {
	p.accepting = true
	for _, output := range p.config.Outputs {
		if p.check(output.Open()); !p.accepting {
			break
		}
		p.outputs = append(p.outputs, output)
	}
	return p.accepting
}

// progress returns a number that stands still only while an output blocks.
func (p *pipeline) progress() uint64 { return p.captured.Load() + p.flushes.Load() }

func (p *pipeline) put(packet *pcapng.Packet) {
	if packet.Drops != 0 {
		p.interfaces.all()[packet.Interface].dropped.Add(packet.Drops)
	}
	p.lock()
	p.process(packet)
	p.mutex.Unlock()
}

// putBatch takes packets from the queue, which has counted their drops.
func (p *pipeline) putBatch(packets []pcapng.Packet, lostAfter map[*origin]uint64) {
	p.lock()
	defer p.mutex.Unlock()
	for i := range packets {
		p.process(&packets[i])
	}
	for from, count := range lostAfter {
		from.unreported += count
	}
}

func (p *pipeline) process(packet *pcapng.Packet) {
	if packet.Interface >= len(p.origins) {
		p.addInterfaces()
	}
	if !p.accepting {
		return
	}
	from, frame := p.origins[packet.Interface], &p.frame
	from.unreported += packet.Drops
	if frame.Previous = frame.Timestamp; frame.Origin == nil {
		frame.Start, frame.Previous = packet.Timestamp, packet.Timestamp
	}
	frame.Packet, frame.Origin, frame.Number = *packet, &from.meta, uint32(p.captured.Load()+1)
	if p.config.KeepNumbers {
		frame.Number = uint32(packet.Number)
	}
	frame.Locate(from.described.LinkType)
	if !p.config.Selection.keeps(frame) {
		p.skip(from, frame)
		return
	}
	frame.Drops, from.unreported = from.unreported, 0
	if p.captured.Add(1) == p.config.Count {
		p.end()
	}
	for _, output := range p.outputs {
		if err := output.Write(frame); err != nil {
			p.check(err)
		}
	}
}

func (p *pipeline) skip(from *origin, frame *dissect.Frame) {
	from.filtered++
	p.filtered.Add(1)
	if !frame.IsMAD() {
		p.notMADs.Add(1)
	}
}

func (p *pipeline) addInterfaces() {
	for _, from := range p.interfaces.all()[len(p.origins):] {
		p.origins = append(p.origins, from)
		for _, output := range p.outputs {
			p.check(output.AddInterface(from.described))
		}
	}
}

// check ends the capture if an output has failed. The first error is the cause.
func (p *pipeline) check(err error) {
	if err == nil || p.err != nil {
		return
	}
	p.err = err
	if loss, ok := errors.AsType[*LossError](err); ok {
		p.captured.Add(-loss.Packets)
		p.unsaved.Add(loss.Packets)
	}
	p.end()
}

func (p *pipeline) end() {
	p.accepting = false
	p.stop()
}

func (p *pipeline) flush() {
	p.lock()
	defer p.mutex.Unlock()
	p.reportSkipped(false)
	for _, output := range p.outputs {
		p.check(output.Flush())
	}
	p.flushes.Add(1)
}

// reportSkipped tells the outputs of filtered packets and, at the end, of the
// loss that no later packet came to carry.
func (p *pipeline) reportSkipped(final bool) {
	p.addInterfaces()
	for index, from := range p.origins {
		var dropped uint64
		if final {
			dropped = from.unreported
		}
		for _, output := range p.outputs {
			output.Skip(index, from.filtered, dropped)
		}
		from.filtered = 0
	}
}

func (p *pipeline) close() error {
	p.lock()
	defer p.mutex.Unlock()
	p.reportSkipped(true)
	for _, output := range p.outputs {
		p.check(output.Close())
	}
	return p.err
}
