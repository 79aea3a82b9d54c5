// Package exchange follows a capture frame by frame. It pairs requests with
// responses, reassembles RMPP transfers, follows CM connections and their data, and feeds the
// model of the fabric. It does no I/O, knows only capture time, and caps all its
// state.
package exchange

import (
	"time"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/fabric"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// Options configures an Analyzer. The zero value pairs MADs and names nodes.
type Options struct {
	// Names gives names by node GUID that win over node descriptions.
	Names map[uint64]string
	// Topology is what is known of the fabric before the first frame.
	Topology *fabric.Topology
	// Protocols names the protocol on RDMA-CM ports, whatever their messages look like.
	Protocols map[uint16]layers.Protocol
	// Revise, if not nil, is told when later frames add to an earlier one's Facts.
	Revise func(frame uint64, r Revision)
}

// Revision is a change to the Facts of an earlier frame. Zero fields change nothing.
type Revision struct {
	Latency             time.Duration
	ResponseIn          uint64
	Source, Destination fabric.NodeID
	Set, Clear          dissect.FactFlags
}

// Apply makes the change.
func (r Revision) Apply(facts *dissect.Facts) {
	facts.Flags = facts.Flags&^r.Clear | r.Set
	if r.ResponseIn != 0 {
		facts.ResponseIn = r.ResponseIn
	}
	// A CM REP is a response and a request; it keeps its latency as a response.
	if r.Set&dissect.HasLatency != 0 && facts.Latency == 0 {
		facts.Latency = r.Latency
	}
	if r.Source != 0 {
		facts.Source.Node = r.Source
	}
	if r.Destination != 0 {
		facts.Destination.Node = r.Destination
	}
}

// Analyzer holds the state of the analysis of one capture. It is not safe for
// use by several goroutines.
type Analyzer struct {
	revise        func(uint64, Revision)
	observers     []Observer
	flowObservers []func(*FlowFault)
	protocols     map[uint16]layers.Protocol
	fabric        *fabric.Fabric
	// meter is nil unless one was set.
	meter Meter

	clock          timeline
	vantages       vantages
	open           openTable
	recent         recentTable
	senders        senderTable
	connections    connectionTable
	flows          flowTable
	transfers      Reassembler
	nextExpiry     time.Duration
	heard          time.Duration
	onTime, onSkew []func()
	onGap          []func(Gap)
	lastFrame      uint64
	drops          Drops
	// excused is the stated loss that Finish has already allowed for.
	excused   uint64
	evictions Evictions
	// interrupted and finished say that no frame or tick has come since a gap began, and
	// since a recording ended.
	interrupted, finished bool
	late                  lateReadings
	disorder              time.Duration
	// lacksTargets says that some request had no known destination.
	lacksTargets bool
	// dropsSilently says that some vantage does.
	dropsSilently bool

	// These are reused so that a frame costs no allocation.
	message    message
	strayRoute fabric.Route
	reading    fabric.Reading
	// untiedTraffic takes the counts of flows without a connection, and is never read.
	untiedTraffic Traffic
}

// New returns an Analyzer for a capture's first frame.
func New(options Options) *Analyzer {
	a := &Analyzer{revise: options.Revise, protocols: options.Protocols, fabric: fabric.New(options.Names)}
	a.transfers.failed = a.transferFailed
	if options.Topology != nil {
		a.fabric.AddTopology(options.Topology)
	}
	return a
}

// Attach adds an observer. Call it before the first frame: forwarding tables and
// the hops of transactions are followed only while there is one.
func (a *Analyzer) Attach(o Observer) {
	a.observers = append(a.observers, o)
	a.fabric.KeepTables()
}

// SetMeter sets the one Meter. Call it before the first frame.
func (a *Analyzer) SetMeter(m Meter) { a.meter = m }

// Observe analyzes the next frame, which must have been located, and fills in
// its Facts, Names and Reassembled. Every frame is to be passed, MAD or not.
//
//go:noinline
func (a *Analyzer) Observe(f *dissect.Frame) {
	f.Names = a.fabric
	m := &a.message
	a.heard = a.clock.now
	m.vantage = a.vantageOf(f)
	m.time = a.clock.advance(m.vantage.machine, f.Timestamp)
	a.lastFrame = f.Number
	a.resume()
	if lost := f.Lost(); lost != 0 {
		a.drops.Placed += lost
		m.vantage.lose(f.Number)
		a.fabric.MayHaveMissedTables()
	}
	if a.clock.now >= a.nextExpiry {
		a.expire()
	}
	if f.Captured >= ibwire.CommonHeaderSize {
		m.read(f, m.vantage.onEthernet)
		if len(f.Comments) > 0 || m.noted {
			m.notes, m.noted = f.Notes(), len(f.Comments) > 0
		}
		a.follow(m)
	} else if f.IsData() {
		m.readAddresses(f, m.vantage.onEthernet)
		a.followData(m)
	}
	if a.meter != nil {
		a.meter.Frame(f)
	}
	for _, o := range a.observers {
		o.Frame(f)
	}
}

// OnTime has a function called about four times a second of capture time, before
// the frame that moved the clock on is followed.
func (a *Analyzer) OnTime(call func()) { a.onTime = append(a.onTime, call) }

// CallOnTimeSoon has the functions of OnTime called at the next frame or tick.
func (a *Analyzer) CallOnTimeSoon() { a.nextExpiry = 0 }

// Lose says that some frames of the capture, on any of its interfaces, never
// reached the Analyzer. No conclusion is drawn from their absence.
func (a *Analyzer) Lose(frames uint64) {
	a.drops.Placed += frames
	a.fabric.MayHaveMissedTables()
	for _, v := range a.vantages.byKey {
		v.lastLoss = a.lastFrame + 1
	}
}

// follow passes a MAD to the part that knows its kind.
func (a *Analyzer) follow(m *message) {
	switch {
	case m.isEvent():
		a.followEvent(m)
	case m.class == layers.ClassCM && m.method == layers.MethodSend:
		a.followCM(m)
	case usesRMPP(m.mad):
		a.followRMPP(m)
	default:
		a.followPlain(m)
	}
	if m.class == layers.ClassPM {
		a.chooseCounterLayout(m)
	}
}

// Drops counts the packets that a capture lost.
type Drops struct {
	// Placed sums what the frames tell of. Stated is the capture's own total,
	// which includes any loss after the last frame.
	Placed, Stated uint64
}

// Total returns the best count of all loss.
func (d Drops) Total() uint64 { return max(d.Placed, d.Stated) }

// Drops returns the loss so far.
func (a *Analyzer) Drops() Drops { return a.drops }

// StateDrops gives the number of packets that the capture says it lost in all.
func (a *Analyzer) StateDrops(total uint64) { a.drops.Stated = total }

// Finish tells the Analyzer that the input has ended, so that requests which
// are provably unanswered by now are reported. More frames may follow all the same.
func (a *Analyzer) Finish() {
	// Loss that has no place may include any response that is still awaited.
	if a.drops.Stated > max(a.drops.Placed, a.excused) {
		a.excused = a.drops.Stated
		for _, v := range a.vantages.byKey {
			v.lastLoss = a.lastFrame + 1
		}
	}
	a.finished = true
	a.expireTransactions()
	for t := a.open.oldest; t != nil; t = t.newer {
		if outcome := a.outcomeOfSilence(t); outcome != Unknown && !t.reported {
			a.giveUp(t, outcome)
		}
	}
	a.transfers.expire(a.clock.now - transferPatience)
	a.settleDoubts()
	a.announceWaiting()
}

// Fabric returns the live model, which changes with the next frame. Its
// Clone does not.
func (a *Analyzer) Fabric() *fabric.Fabric { return a.fabric }

// Evictions returns what has been forgotten so far for want of room.
func (a *Analyzer) Evictions() Evictions {
	e := a.evictions
	e.Transfers, e.Fabric = a.transfers.evicted, a.fabric.Evicted()
	if a.meter != nil {
		e.Statistics = a.meter.Evicted()
	}
	return e
}

// Clock returns the analysis clock for snapshots. It has no dates before the first frame.
func (a *Analyzer) Clock() fabric.Clock { return fabric.Clock{Now: a.Now(), Wall: a.WallTime} }
