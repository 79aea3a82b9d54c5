package rules

import (
	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/diagnose"
	"github.com/madcap-ib/madcap/internal/analysis/exchange"
	"github.com/madcap-ib/madcap/internal/analysis/fabric"
)

// quietPass is a directed SMP that was answered at once while nothing was lost.
// Few of them ever matter, so their usedRoute is looked up only when one may.
type quietPass struct {
	diagnose.Period
	routeHash uint64
	from, to  fabric.NodeID
	kind      kind
	// hops counts those of its route, which start at firstHop in quietPasses.hops.
	hops     uint8
	firstHop uint32
}

// quietPasses holds some in a row. One that took the hops of the one before shares them.
type quietPasses struct {
	passes []quietPass
	hops   []fabric.Hop
	// lastHops is the HopsHash of the last pass.
	lastHops uint64
}

func (q *quietPasses) clear() { q.passes, q.hops = q.passes[:0], q.hops[:0] }

func (l *trafficLog) isQuietPass(t *exchange.Transaction) bool {
	return len(l.losses) == 0 && t.Outcome == exchange.Answered && t.Attempts == 1 &&
		t.Class() == layers.ClassDirectedSMP && t.Route == fabric.RouteComplete
}

func (l *trafficLog) addQuietPass(t *exchange.Transaction) {
	q := &l.newerQuiet
	if len(q.passes) == keptQuietPasses {
		l.passes, l.olderQuiet, l.newerQuiet = l.passes[:0], l.newerQuiet, l.olderQuiet
		q.clear()
	}
	if q.passes == nil {
		const usualHops = 4
		q.passes, q.hops = make([]quietPass, 0, keptQuietPasses), make([]fabric.Hop, 0, usualHops*keptQuietPasses)
	}
	if len(q.passes) == 0 || t.HopsHash != q.lastHops {
		q.hops, q.lastHops = append(q.hops, t.Hops...), t.HopsHash
	}
	q.passes = q.passes[:len(q.passes)+1]
	p := &q.passes[len(q.passes)-1]
	p.From, p.To, p.routeHash = t.Start, t.LastSent, routeHash(t, noLID)
	p.from, p.to, p.kind = t.Requester.Node, t.Responder.Node, kindOf(t)
	p.hops, p.firstHop = uint8(len(t.Hops)), uint32(len(q.hops)-len(t.Hops))
}

// allPasses returns the passes, the quiet ones included.
func (l *trafficLog) allPasses() []pass {
	for _, q := range [...]*quietPasses{&l.olderQuiet, &l.newerQuiet} {
		for _, p := range q.passes {
			route := l.intern(p.routeHash, &usedRoute{
				from: p.from, to: p.to, directed: true, lid: noLID, out: q.hops[p.firstHop:][:p.hops], end: fabric.RouteComplete,
			})
			l.passes = append(l.passes, pass{route, p.Period, p.kind, 1})
		}
		q.clear()
	}
	return l.passes
}
