package analyze

import (
	"container/list"
	"encoding/binary"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/dissect"
)

const maxConnections = 1 << 15

// Byte offsets of the fields that tie CM messages together. SIDR messages have
// their RequestID where the others have LocalCommID.
const (
	localCommIDAt   = headerSize
	remoteCommIDAt  = headerSize + 4
	serviceIDAt     = headerSize + 8 // in a REQ and a SIDR_REQ
	sidrStatusAt    = headerSize + 4
	messageNamedAt  = headerSize + 8 // top two bits, in a REJ and an MRA
	rejectReasonAt  = headerSize + 10
	messageNamedREP = 1
	messageNamedLAP = 2
)

// connectionKey is one end of a connection: an address and its communication ID.
type connectionKey struct {
	address address
	id      uint32
	sidr    bool
}

// trackedConnection is a Connection with its place in the table.
type trackedConnection struct {
	Connection
	active, passive connectionKey
	// tid and vantage are those of the first message.
	tid     uint64
	vantage *vantage
	element *list.Element
	// ended says which list holds the element.
	ended bool
}

// connectionTable holds connections under the keys of both ends. Those that have
// ended stay, to place repeated messages, and are the first to make room.
type connectionTable struct {
	byEnd       map[connectionKey]*trackedConnection
	live, ended list.List
}

func expectsCMResponse(attribute layers.AttributeID) bool {
	switch attribute {
	case layers.AttrREQ, layers.AttrREP, layers.AttrDREQ, layers.AttrSIDRREQ, layers.AttrLAP:
		return true
	}
	return false
}

// answeredMessage returns the kind of CM message that m responds to, or zero.
func (m *message) answeredMessage() layers.AttributeID {
	switch m.attribute {
	case layers.AttrREP:
		return layers.AttrREQ
	case layers.AttrRTU:
		return layers.AttrREP
	case layers.AttrDREP:
		return layers.AttrDREQ
	case layers.AttrSIDRREP:
		return layers.AttrSIDRREQ
	case layers.AttrAPR:
		return layers.AttrLAP
	case layers.AttrREJ, layers.AttrMRA:
		switch named := m.mad[messageNamedAt] >> 6; {
		case named == messageNamedREP:
			return layers.AttrREP
		case named == messageNamedLAP && m.attribute == layers.AttrMRA:
			return layers.AttrLAP
		}
		return layers.AttrREQ
	}
	return 0
}

// refusal returns the reason of a REJ or the status of a SIDR_REP that refuses.
func (m *message) refusal() (reason uint16, refused bool) {
	switch m.attribute {
	case layers.AttrREJ:
		return binary.BigEndian.Uint16(m.mad[rejectReasonAt:]), true
	case layers.AttrSIDRREP:
		return uint16(m.mad[sidrStatusAt]), m.mad[sidrStatusAt] != 0
	}
	return 0, false
}

// followCM handles a CM message, which can be a response, a request or both.
func (a *Analyzer) followCM(m *message) {
	facts := &m.frame.Facts
	a.locateStray(m, false)
	answered := m.answeredMessage()
	if answered == 0 && !expectsCMResponse(m.attribute) {
		return
	}
	c := a.connectionOf(m)
	c.describe(facts)
	before := c.State
	isNew := c.Number == m.frame.Number
	a.advance(c, m)
	if answered != 0 {
		a.cmResponse(m, kindOf(m.class, answered))
	}
	if expectsCMResponse(m.attribute) && (isNew || !a.repeatsAnswered(m)) {
		a.request(m, kindOf(m.class, m.attribute)).Connection = &c.Connection
	}
	if isNew || c.State != before {
		a.connectionChanged(&c.Connection, m.frame)
	}
}

// repeatsAnswered reports whether m asks again what has had its answer on this
// side, which was then lost further on. The CM does not answer each repeat.
func (a *Analyzer) repeatsAnswered(m *message) bool {
	seen := a.recent.find(recentKey(m.tid, kindOf(m.class, m.attribute), m.source, m.destination), false, a.clock.now)
	if seen == nil || seen.side != m.requestSide() || seen.responses == 0 || m.attribute == layers.AttrLAP {
		return false
	}
	seen.time = a.clock.now
	m.frame.Facts.Transaction, m.frame.Facts.Retry = seen.number, max(m.frame.Facts.Retry, 1)
	return true
}

func (a *Analyzer) cmResponse(m *message, kind uint32) {
	t := a.findRequest(m, kind)
	if t == nil && m.attribute == layers.AttrREJ {
		t = a.findRequest(m, kindOf(m.class, layers.AttrREP))
	}
	switch {
	case t == nil:
		a.repeatedResponse(m, kind)
	case m.attribute == layers.AttrMRA:
		a.acknowledge(m, t)
	default:
		a.answer(m, t)
	}
}

// acknowledge notes that m tells the sender of t to keep waiting.
func (a *Analyzer) acknowledge(m *message, t *openTransaction) {
	t.Acknowledged = true
	a.open.touch(t, a.clock.now)
	m.frame.Facts.RequestIn = t.LastFrame
	t.describe(&m.frame.Facts, t.Responder, t.Requester)
}

func (c *Connection) describe(facts *dissect.Facts) {
	facts.Connection, facts.ServiceID = c.Number, uint64(c.ServiceID)
}

// connectionOf returns the connection that m belongs to, adding it if need be.
func (a *Analyzer) connectionOf(m *message) *trackedConnection {
	local := connectionKey{address: m.source, id: binary.BigEndian.Uint32(m.mad[localCommIDAt:])}
	remote := connectionKey{address: m.destination, id: binary.BigEndian.Uint32(m.mad[remoteCommIDAt:])}
	switch m.attribute {
	case layers.AttrREQ:
		remote = connectionKey{}
	case layers.AttrSIDRREQ:
		local.sidr, remote = true, connectionKey{}
	case layers.AttrSIDRREP:
		local, remote = connectionKey{}, connectionKey{address: m.destination, id: local.id, sidr: true}
	}
	table := &a.connections
	c := table.byEnd[remote]
	if c == nil || c.isOver() && local.id != 0 && !c.has(local) && c.passive.id != 0 {
		c = table.byEnd[local]
	}
	if c == nil || c.isReusedBy(m, local, a) {
		return a.addConnection(m, local, remote)
	}
	if c.passive.id == 0 && remote == c.active && local.id != 0 {
		c.passive, table.byEnd[local] = local, c
	}
	return c
}

func (c *trackedConnection) has(k connectionKey) bool { return k == c.active || k == c.passive }

func (c *trackedConnection) isOver() bool {
	return c.State >= Disconnected || c.SIDR && c.State == Established
}

// isReusedBy reports whether m is a REQ for a new connection with an old ID.
func (c *trackedConnection) isReusedBy(m *message, local connectionKey, a *Analyzer) bool {
	if m.attribute != layers.AttrREQ && m.attribute != layers.AttrSIDRREQ {
		return false
	}
	if local != c.active || c.Partial && m.time-c.Start > recentSpan {
		return true
	}
	k := m.requestKey(kindOf(m.class, m.attribute))
	if c.Partial || a.findAttempt(m, &k) != nil {
		return false
	}
	return c.tid != m.tid || c.State == Disconnected && m.vantage == c.vantage || m.time-c.End > recentSpan
}

func (a *Analyzer) addConnection(m *message, local, remote connectionKey) *trackedConnection {
	table := &a.connections
	if table.byEnd == nil {
		table.byEnd = map[connectionKey]*trackedConnection{}
	}
	if table.live.Len()+table.ended.Len() == maxConnections {
		a.evictConnection()
	}
	r := a.locateStray(m, false)
	c := &trackedConnection{active: local, passive: remote, tid: m.tid, vantage: m.vantage}
	c.Connection = Connection{
		Number: m.frame.Number, LastFrame: m.frame.Number, Active: r.source, Passive: r.target.Node,
		Partial: true, SIDR: local.sidr || remote.sidr, Start: m.time, End: m.time,
	}
	switch m.attribute {
	case layers.AttrREP, layers.AttrSIDRREP, layers.AttrREJ, layers.AttrMRA, layers.AttrDREP, layers.AttrAPR:
		c.active, c.passive, c.Active, c.Passive = remote, local, c.Passive, c.Active
	}
	for _, k := range [...]connectionKey{local, remote} {
		if k.id != 0 || k == c.active && k != (connectionKey{}) {
			table.byEnd[k] = c
		}
	}
	c.takeRequest(m)
	c.element = table.live.PushBack(c)
	return c
}

// takeRequest fills in what only the REQ says.
func (c *trackedConnection) takeRequest(m *message) {
	if m.attribute == layers.AttrREQ || m.attribute == layers.AttrSIDRREQ {
		c.Partial, c.ServiceID = false, layers.ServiceID(binary.BigEndian.Uint64(m.mad[serviceIDAt:]))
	}
}

func (a *Analyzer) evictConnection() {
	table := &a.connections
	from := &table.ended
	if from.Len() == 0 {
		from = &table.live
		a.evictions.Connections++
	}
	c, _ := from.Remove(from.Front()).(*trackedConnection)
	for _, k := range [...]connectionKey{c.active, c.passive} {
		if table.byEnd[k] == c {
			delete(table.byEnd, k)
		}
	}
}

// advance moves a connection on by one message. Repeated messages do not move it back.
func (a *Analyzer) advance(c *trackedConnection, m *message) {
	c.LastFrame, c.End = m.frame.Number, max(c.End, m.time)
	c.takeRequest(m)
	reached := c.State
	if reached == TimedOut {
		reached = c.Stalled
	}
	next := reached
	switch m.attribute {
	case layers.AttrREP:
		next = Replied
	case layers.AttrRTU, layers.AttrSIDRREP, layers.AttrLAP, layers.AttrAPR:
		next = Established
	case layers.AttrDREQ:
		next = Disconnecting
	case layers.AttrDREP:
		next = Disconnected
	}
	if reason, refused := m.refusal(); refused && reached != Rejected {
		next, c.Stalled, c.Reason = Rejected, reached, reason
		c.RejectedByActive = m.source == c.active.address && m.source != m.destination ||
			m.attribute == layers.AttrREJ && c.active == connectionKey{address: m.source, id: binary.BigEndian.Uint32(m.mad[localCommIDAt:])}
	}
	if next <= reached {
		return
	}
	if next == Established && !c.Partial {
		c.Setup = max(m.time-c.Start, 0)
	}
	c.State = next
	if table := &a.connections; c.isOver() && !c.ended {
		table.live.Remove(c.element)
		c.element, c.ended = table.ended.PushBack(c), true
	}
}

// timeOut reports whether the silence after t stalls its connection's handshake.
func (a *Analyzer) timeOut(t *openTransaction) bool {
	c, attribute := t.Connection, t.Attribute()
	stalled := c.State == Requested && (attribute == layers.AttrREQ || attribute == layers.AttrSIDRREQ) ||
		c.State == Replied && attribute == layers.AttrREP
	if stalled {
		c.Stalled, c.State = c.State, TimedOut
	}
	return stalled
}

func (a *Analyzer) connectionChanged(c *Connection, f *dissect.Frame) {
	if a.statistics != nil {
		a.statistics.connectionChanged(c)
	}
	for _, o := range a.observers {
		o.Connection(c, f)
	}
}
