package exchange

import (
	"math"
	"time"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/pcapng"
)

// maxEcho is the longest time between two sightings of one packet on one
// interface, as when tcpdump listens on "any".
const maxEcho = 100 * time.Millisecond

// followPlain handles a MAD that is a whole request or response.
//
//go:noinline
func (a *Analyzer) followPlain(m *message) {
	kind := kindOf(m.class, m.attribute)
	switch {
	case m.isResponse():
		a.response(m, kind)
	case m.method == layers.MethodSend && m.class != layers.ClassBM:
		a.locateStray(m, false)
	default:
		a.learnRequest(m, a.request(m, kind))
	}
}

// isResponse also knows the baseboard class, which answers a Send with a Send.
func (m *message) isResponse() bool {
	return m.method.IsResponse() || m.class == layers.ClassBM && m.method == layers.MethodSend && m.modifier&1 != 0
}

// request starts a transaction or adds an attempt to one.
func (a *Analyzer) request(m *message, kind uint32) *openTransaction {
	k := m.requestKey(kind)
	t := a.findAttempt(m, &k)
	facts := &m.frame.Facts
	sequence := m.sequence()
	switch {
	case t == nil:
		t = a.begin(m, k)
		t.Attempts = 1 + int(m.notes.Retry)
	case sequence != 0 && sequence == t.sequence && m.time-t.LastSent < maxEcho:
		facts.Flags |= dissect.Duplicate
		t.addFrame(m.frame.Number)
	default:
		a.retry(m, t)
	}
	t.sequence = sequence
	facts.Retry = uint16(min(t.Attempts-1, math.MaxUint16))
	t.describe(facts, t.Requester, t.Responder)
	return t
}

// begin opens a transaction with no attempts yet.
//
//go:noinline
func (a *Analyzer) begin(m *message, k key) *openTransaction {
	// Each live connection may have a message open at both its ends.
	if a.open.count >= maxOpenTransactions+2*a.connections.live.Len() {
		a.evictOldest()
	}
	t, number := a.open.add(k, m), m.frame.Number
	t.active, t.vantage, t.skipped, t.interval = a.clock.now, m.vantage, m.vantage.machine.skipped, 0
	t.sentAs(m)
	t.retries, t.Copied, t.reported, t.failure = t.retries[:0], false, false, Open
	t.Number, t.FirstFrame, t.LastFrame, t.ResponseFrame, t.Attempts = number, number, number, 0, 0
	t.Start, t.End, t.Latency = m.time, m.time, 0
	t.Outcome, t.Status, t.Local, t.Acknowledged, t.Amended = Open, 0, m.notes.Local, false, false
	t.RequesterLID, t.ResponderLID, t.Origin, t.Connection = m.slid, m.dlid, m.frame.Origin, nil
	t.Vantage = m.vantage.index
	t.Request = *m.mad // On its own, it is copied once and not twice.

	t.recentKey = recentKey(m.tid, k.kind, m.source, m.destination)
	brief := m.class.IsSMP() && a.vantages.last.index == 0
	seen := a.findSighting(m, t, brief)
	if facts := &m.frame.Facts; facts.RequestIn != 0 {
		// A CM REP: the whole handshake counts on the side where the REQ did.
		t.Copied, t.Number = facts.Flags&dissect.Duplicate != 0, facts.Transaction
	} else if seen != nil && seen.isCopiedAt(k.side, m.vantage) {
		t.Copied, t.Number = true, seen.number
	}
	if t.recent = seen; !t.Copied {
		a.remember(t, brief)
	}
	a.locateRequest(m, t)
	if a.meter != nil && !t.Copied {
		a.meter.Opened(&t.Transaction, m.frame)
	}
	return t
}

// findSighting returns what is remembered of an earlier request like t's, or nil.
// Its sender's capture may lack the destination.
func (a *Analyzer) findSighting(m *message, t *openTransaction, brief bool) *recentTransaction {
	seen := a.recall(m, t.recentKey, brief)
	if a.lacksTargets = a.lacksTargets || m.destination == 0; seen == nil && a.lacksTargets && m.direction == pcapng.DirectionIn {
		key := recentKey(m.tid, t.key.kind, m.source, 0)
		if seen = a.recall(m, key, brief); seen != nil {
			t.recentKey = key
		}
	}
	return seen
}

func (a *Analyzer) remember(t *openTransaction, brief bool) {
	seen := a.recent.slot(t.recentKey, brief)
	seen.repeated, seen.answered.machine = seen.key == t.recentKey, nil
	seen.key, seen.time, seen.number, seen.requestFrame = t.recentKey, a.clock.now, t.Number, t.LastFrame
	seen.side, seen.vantage, seen.sequence, seen.responses = t.key.side, t.vantage, 0, 0
	t.recent = seen
}

func (a *Analyzer) retry(m *message, t *openTransaction) {
	t.Attempts = max(t.Attempts+1, 1+int(m.notes.Retry))
	t.allowForSkips()
	t.vantage.bond(m.vantage)
	t.LastFrame, t.End, t.interval, t.failure = m.frame.Number, m.time, m.time-t.LastSent, Open
	t.sentAs(m)
	t.reopen()
	t.addFrame(m.frame.Number)
	a.open.touch(t, a.clock.now)
	if !t.Copied {
		a.remember(t, false)
	}
	if t.Amended {
		m.frame.Facts.Flags |= dissect.Unanswered
	}
	if a.meter != nil && !t.Copied {
		a.meter.Retried(&t.Transaction)
	}
}

func (t *openTransaction) addFrame(number uint64) {
	if len(t.retries) == maxRevisedAttempts {
		t.retries = t.retries[:len(t.retries)-1]
	}
	t.retries = append(t.retries, number)
}

// describe fills in what all frames of a transaction share.
func (t *openTransaction) describe(facts *dissect.Facts, source, destination dissect.Endpoint) {
	if facts.Transaction == 0 {
		facts.Transaction = t.Number
	}
	facts.Source, facts.Destination = source, destination
	if t.Copied {
		facts.Flags |= dissect.Duplicate
	}
}

// response ends the transaction that m answers, or else places m as best it can.
func (a *Analyzer) response(m *message, kind uint32) {
	if t := a.findRequest(m, kind); t != nil {
		a.answer(m, t)
		return
	}
	a.repeatedResponse(m, kind)
	a.learn(m, a.locateStray(m, true), nil)
}

// answer ends t with the response m.
//
//go:noinline
func (a *Analyzer) answer(m *message, t *openTransaction) {
	facts := &m.frame.Facts
	source, destination := t.route.Source, t.route.Target.Node
	a.timeResponse(m, t)
	if t.target == 0 && m.source != 0 {
		a.findRoute(m, true, &a.strayRoute, nil)
		t.route.Target, t.ResponderLID = a.strayRoute.Target, m.slid
	}
	// The response tells of the subnet that the request went to.
	arrival := m.vantage
	m.vantage = t.vantage
	a.learn(m, &t.route, t)
	m.vantage = arrival
	t.vantage.bond(arrival)
	moved := t.route.Source != source || t.route.Target.Node != destination
	if moved {
		a.relocate(t)
	}
	t.reopen()
	t.Outcome, t.Status, t.ResponseFrame, t.End = Answered, m.status, m.frame.Number, m.time
	if t.Latency >= 0 {
		facts.Latency = t.Latency
		facts.Flags |= dissect.HasLatency
	}
	facts.RequestIn = t.LastFrame
	t.describe(facts, t.Responder, t.Requester)
	if seen := t.recent; seen != nil && seen.key == t.recentKey {
		a.rememberAnswer(m, t, seen)
	}
	if a.revise != nil {
		revision := Revision{
			ResponseIn: t.ResponseFrame, Latency: facts.Latency, Set: facts.Flags & dissect.HasLatency, Clear: dissect.Unanswered,
		}
		if moved {
			revision.Source, revision.Destination = t.route.Source, t.route.Target.Node
		}
		a.reviseAttempts(t, revision)
	}
	if a.meter != nil || len(a.observers) > 0 {
		a.report(t, m.frame)
	}
	a.open.remove(t)
}

// timeResponse sets t's latency from the timestamps, which are of one clock.
func (a *Analyzer) timeResponse(m *message, t *openTransaction) {
	a.detectStep(m, t)
	t.allowForSkips()
	if t.Latency = time.Duration(m.frame.Timestamp - t.stamp); t.Latency < 0 || t.Latency > maxIdle || t.epoch != t.vantage.machine.epoch {
		t.Latency = -1
	}
}

func (a *Analyzer) rememberAnswer(m *message, t *openTransaction, seen *recentTransaction) {
	if !t.Copied {
		seen.time, seen.responses, seen.sequence = a.clock.now, 1, m.sequence()
		seen.answeredAtOnce = t.Attempts == 1
	}
	if t.Attempts != 1 || t.Latency < 0 || seen.repeated || t.vantage.machine != m.vantage.machine {
		return
	}
	here := view{t.vantage.machine, t.stamp + int64(t.Latency/2), t.Latency, m.frame.Number}
	if seen.answered.machine == nil {
		seen.answered = here
	} else {
		a.compareClocks(seen.answered, here)
	}
}

// repeatedResponse ties a response to a transaction that is no longer open.
func (a *Analyzer) repeatedResponse(m *message, kind uint32) {
	seen := a.recall(m, recentKey(m.tid, kind, m.destination, m.source), false)
	if seen == nil {
		a.noteMissingRequest(m)
		return
	}
	facts, sequence := &m.frame.Facts, m.sequence()
	switch {
	case seen.isCopiedAt(m.responseSide(), m.vantage):
		if seen.responses > 0 {
			facts.Flags |= dissect.Duplicate
		}
	case seen.side != m.responseSide():
		return
	case sequence != 0 && sequence == seen.sequence:
		facts.Flags |= dissect.Duplicate
	default:
		facts.Retry = seen.responses
		seen.responses, seen.sequence = max(seen.responses+1, seen.responses), sequence // saturates
	}
	facts.Transaction, facts.RequestIn = seen.number, seen.requestFrame
}

// reviseAttempts revises each attempt's frame. Only the last gets a latency.
func (a *Analyzer) reviseAttempts(t *openTransaction, last Revision) {
	if len(t.retries) == 0 {
		a.revise(t.FirstFrame, last)
		return
	}
	earlier := last
	earlier.Set &^= dissect.HasLatency
	for i := -1; i < len(t.retries); i++ {
		frame := t.FirstFrame
		if i >= 0 {
			frame = t.retries[i]
		}
		if frame == t.LastFrame {
			a.revise(frame, last)
		} else {
			a.revise(frame, earlier)
		}
	}
}

// showsLossAtSender reports whether t, a copy, lost attempts on the way that its
// original, at the receiver, knows nothing of.
func (t *openTransaction) showsLossAtSender() bool {
	seen := t.recent
	return seen != nil && seen.key == t.recentKey && seen.responses > 0 && seen.answeredAtOnce && t.Connection == nil &&
		t.key.side.direction() == pcapng.DirectionOut && seen.side.direction() == pcapng.DirectionIn &&
		(t.Attempts > 1 || t.Outcome == Unanswered || t.Amended)
}

func (a *Analyzer) report(t *openTransaction, response *dissect.Frame) {
	first := t.FirstFrame
	switch {
	case !t.Copied && a.meter != nil:
		a.meter.Closed(&t.Transaction, response)
	case !t.Copied:
	case t.showsLossAtSender():
		t.FirstFrame = t.Number // by which filters find the transaction
	default:
		return
	}
	for _, o := range a.observers {
		o.Closed(&t.Transaction, response)
	}
	t.FirstFrame = first
}
