package exchange

import (
	"encoding/binary"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analysis/fabric"
	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// locateRequest finds a new transaction's ends and hops.
func (a *Analyzer) locateRequest(m *message, t *openTransaction) {
	var hops *[]fabric.Hop
	t.Hops = t.Hops[:0]
	if len(a.observers) > 0 {
		hops = &t.Hops
	}
	t.Route = a.findRoute(m, false, &t.route, hops)
	if t.HopsHash = t.route.HopsHash; t.HopsHash == 0 {
		t.HopsHash = fabric.HashHops(t.Hops)
	}
	t.Program = m.notes.PID
	if t.route.Sender != nil {
		t.Program = a.senders.last.programs
	}
	t.route.IsSet = m.method == layers.MethodSet
	t.Requester = dissect.Endpoint{Node: t.route.Source}
	if t.Responder = a.subject(t.route.Target.Node, m.mad); t.Responder.Port != 0 {
		a.fabric.Expect(fabric.PortID(t.Responder))
	}
}

// relocate updates t after its response has shown who its ends really are.
func (a *Analyzer) relocate(t *openTransaction) {
	t.Requester.Node = t.route.Source
	t.Responder = a.subject(t.route.Target.Node, &t.Request)
	if last := len(t.Hops) - 1; last >= 0 && t.route.Via.Node != 0 {
		t.Hops[last].To = t.route.Target
		t.HopsHash = fabric.HashHops(t.Hops)
	}
}

// locateStray names the ends of a MAD that belongs to no open transaction, and
// returns the route of the request that it is or answers.
func (a *Analyzer) locateStray(m *message, isResponse bool) *fabric.Route {
	r, facts := &a.strayRoute, &m.frame.Facts
	a.findRoute(m, isResponse, r, nil)
	facts.Source, facts.Destination = dissect.Endpoint{Node: r.Source}, a.subject(r.Target.Node, m.mad)
	if isResponse {
		facts.Source, facts.Destination = facts.Destination, facts.Source
	}
	return r
}

// findRoute fills in the route of the request that m is or answers.
func (a *Analyzer) findRoute(m *message, isResponse bool, r *fabric.Route, hops *[]fabric.Hop) fabric.RouteEnd {
	if m.class == layers.ClassDirectedSMP {
		return a.findDirectedRoute(m, isResponse, r, hops)
	}
	var from, to fabric.PortID
	if m.global {
		source, destination, _ := m.frame.GIDs()
		from.Node, to.Node = a.nodeAt(source), a.nodeAt(destination)
	} else {
		from = a.portAt(m, m.slid, m.direction == pcapng.DirectionOut)
		to = a.portAt(m, m.dlid, m.direction == pcapng.DirectionIn)
	}
	if isResponse {
		from, to = to, from
	}
	*r = fabric.Route{Source: from.Node, Target: to}
	end := fabric.RouteUnknown
	if hops != nil && !m.global {
		*hops, end = a.fabric.TracePorts(*hops, from, to, m.dlid)
	}
	return end
}

// nodeAt returns the node with a GID, or zero if that is no address.
func (a *Analyzer) nodeAt(gid [16]byte) fabric.NodeID {
	if hashGID(&gid) == 0 {
		return 0
	}
	return a.fabric.AtAddress(gid)
}

// portAt returns the port with a LID. isOwn says that if the frame was captured
// at a port, this end is that port.
func (a *Analyzer) portAt(m *message, lid uint16, isOwn bool) fabric.PortID {
	v := m.vantage
	if isOwn && v.atHost && v.Port.Node != 0 {
		return a.fabric.OwnPort(&v.Vantage, lid)
	}
	return a.fabric.PortAt(&v.Vantage, lid)
}

//go:noinline
func (a *Analyzer) findDirectedRoute(m *message, isResponse bool, r *fabric.Route, hops *[]fabric.Hop) fabric.RouteEnd {
	*r = fabric.Route{}
	v := m.vantage
	asked, answered := pcapng.DirectionOut, pcapng.DirectionIn
	if isResponse {
		asked, answered = answered, asked
	}
	drSLID := binary.BigEndian.Uint16(m.mad[ibwire.DrSLIDAt:])
	far := m.dlid
	if isResponse {
		far = m.slid
	}
	switch {
	case fabric.IsUnicast(drSLID) && fabric.IsUnicast(far): // routed by LID to where the directed part begins
		r.Source, r.Start = a.portAt(m, drSLID, m.direction == asked).Node, a.portAt(m, far, false).Node
	case v.atHost && (m.direction == asked || m.notes.Local):
		r.Source, r.Start = v.Port.Node, v.Port.Node
	default:
		r.Sender = &a.senderOf(m).Sender
		r.Source, r.Start = r.Sender.Node, r.Sender.Node
	}
	count := m.mad[ibwire.HopCountAt]
	if m.mad[ibwire.BaseVersionAt] != 1 {
		return fabric.RouteUnknown
	}
	if count > ibwire.MaxHops {
		return fabric.RouteBroken
	}
	end := a.fabric.Walk(r, m.mad[ibwire.InitialPathAt+1:][:count], hops)
	switch drDLID := binary.BigEndian.Uint16(m.mad[ibwire.DrDLIDAt:]); {
	case v.atHost && m.direction == answered:
		a.fabric.ArrivedAt(&v.Vantage, r.Target.Node)
		r.Target = v.Port
	case count == 0 && v.atHost && r.Start == v.Port.Node:
		r.Target = v.Port
	case fabric.IsUnicast(drDLID): // routed on by LID
		r.Target, r.Via, r.Start = a.portAt(m, drDLID, false), fabric.PortID{}, 0
		return fabric.RouteUnknown
	}
	return end
}

// subject returns a node as the target of a MAD: with the port that the MAD is
// about, if the node is a switch.
func (a *Analyzer) subject(id fabric.NodeID, mad *[dissect.MADSize]byte) dissect.Endpoint {
	if port := portNamedIn(mad); port != 0 && mad[ibwire.BaseVersionAt] == 1 && a.fabric.Node(id).Type == fabric.Switch {
		return dissect.Endpoint{Node: id, Port: port}
	}
	return dissect.Endpoint{Node: id}
}

// portNamedIn returns the port that a MAD selects, or zero.
func portNamedIn(mad *[dissect.MADSize]byte) uint8 {
	attribute := layers.AttributeID(binary.BigEndian.Uint16(mad[ibwire.AttributeAt:]))
	switch class := layers.Class(mad[ibwire.ClassAt]); {
	case class.IsSMP():
		switch attribute {
		case layers.AttrPortInfo, layers.AttrMellanoxExtendedPortInfo, layers.AttrPortInfoExtended,
			layers.AttrSLtoVLMappingTable, layers.AttrVLArbitrationTable:
			return mad[ibwire.ModifierAt+3]
		case layers.AttrPKeyTable:
			return mad[ibwire.ModifierAt+1]
		}
	case class == layers.ClassPM && attribute >= layers.AttrPortCounters && attribute != layers.AttrPortSamplesResultExtended:
		if port := mad[portSelectAt]; port != layers.AllPorts {
			return port
		}
	}
	return 0
}

// Every PM counter attribute starts with a reserved byte and PortSelect.
const portSelectAt = ibwire.DataAt + 1
