package ibsim

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/madcap-ib/madcap/internal/capmeta"
	"github.com/madcap-ib/madcap/pcapng"
)

// request is a MAD that a client sent and may have to be told was lost.
type request struct {
	// original is what the client sent, and stamped what the fabric saw.
	original, stamped datagram
	retry             int
	open              bool
}

// history holds a client's latest requests. Some never get an answer or a
// notice, so old ones are overwritten.
type history struct {
	requests [512]request
	next     int
}

func (h *history) add() *request {
	h.next = (h.next + 1) % len(h.requests)
	return &h.requests[h.next]
}

// take closes and returns the open request that d answers or copies, or nil.
func (h *history) take(d *datagram) *request {
	for age := range h.requests {
		r := &h.requests[(h.next-age+len(h.requests))%len(h.requests)]
		if r.open && r.stamped.tid() == d.tid() && r.stamped.class() == d.class() {
			r.open = false
			return r
		}
	}
	return nil
}

// timer is a lost request whose sender has yet to learn of it.
type timer struct {
	due    time.Time
	sender *client
	request
}

// receiveData handles what poll has found on a client's data sockets.
func (t *tap) receiveData(c *client, simulatorEvents, clientEvents int16) {
	if simulatorEvents&^unix.POLLOUT != 0 {
		received := c.toSimulator.receiveBurst(t.received[:])
		for i := range received {
			t.fromSimulator(c, &received[i])
		}
	}
	if clientEvents&^unix.POLLOUT != 0 {
		received := c.toClient.receiveBurst(t.received[:])
		for i := range received {
			t.fromClient(c, &received[i], 0)
		}
	}
}

func (t *tap) sendData() {
	for _, c := range t.clients {
		switch {
		case !c.attached():
		case c.toSimulator.flush() != nil:
			t.loseSimulator(c)
		case c.toClient.flush() != nil:
			t.evict(c)
			t.returnRequests(c.toClient.backlog)
		}
	}
}

// fromClient relays a MAD to the simulator. A MAD between two clients crosses
// the tap twice, so only the requester's side is recorded.
func (t *tap) fromClient(c *client, d *datagram, retry int) {
	if !d.isResponse() {
		slid := d.slid()
		if slid == 0 {
			slid = c.ownLID()
		}
		r := c.sent.add()
		r.original, r.stamped, r.retry, r.open = *d, *d, retry, d.method() != methodTrapRepress
		r.stamped.stamp(slid, c.slot)
		notes := c.process
		notes.Retry = uint32(retry)
		t.record(c.port, &r.stamped, pcapng.DirectionOut, &notes)
	}
	c.toSimulator.queue(d)
}

func (t *tap) fromSimulator(c *client, d *datagram) {
	switch {
	case d.dropped():
		if t.noteLoss(d) {
			return
		}
	case d.isResponse():
		c.sent.take(d)
		t.record(c.port, d, pcapng.DirectionIn, &capmeta.Notes{})
		if d.class() == classDirectedRoute && d.attribute() == attributePortInfo {
			t.forgetLIDs()
		}
	case d.isSimulatorTrap():
		t.record(c.port, d, pcapng.DirectionIn, &capmeta.Notes{})
	}
	c.toClient.queue(d)
}

func (t *tap) forgetLIDs() {
	for _, c := range t.clients {
		c.lidRead = time.Time{}
	}
}

// returnRequests tells the senders of requests to a dead client that they were
// lost, which is what ibsim does.
func (t *tap) returnRequests(undelivered []datagram) {
	for i := range undelivered {
		d := &undelivered[i]
		if sender := t.clientIn(d.tid() >> slotShift); sender != nil && !d.dropped() && !d.isResponse() && !d.isSimulatorTrap() {
			d.markDropped()
			t.fromSimulator(sender, d)
		}
	}
}

// noteLoss handles the simulator's notice that a request or its response was
// lost, and reports whether a timer has taken the notice's place.
func (t *tap) noteLoss(notice *datagram) (held bool) {
	sender := t.clientIn(notice.tid() >> slotShift)
	if sender == nil {
		return false
	}
	lost := sender.sent.take(notice)
	if lost == nil {
		return false
	}
	const maxTimers = 1 << 14
	if t.Timeout <= 0 || len(t.timers) == maxTimers {
		t.recordTimeout(sender, lost)
		return false
	}
	t.timers = append(t.timers, timer{time.Now().Add(t.Timeout), sender, *lost})
	return true
}

func (t *tap) recordTimeout(sender *client, lost *request) {
	notes := sender.process
	notes.Event = capmeta.EventTimeout
	t.record(sender.port, &lost.stamped, pcapng.DirectionOut, &notes)
}

func (t *tap) untilNextTimer(limit time.Duration) time.Duration {
	if len(t.timers) == 0 {
		return limit
	}
	return max(0, min(limit, time.Until(t.timers[0].due)))
}

// fireTimers does what the kernel would: it resends a subnet manager's request,
// and in the end hands the request back as timed out. The diagnostic tools
// resend by themselves.
func (t *tap) fireTimers() {
	for len(t.timers) > 0 && !time.Now().Before(t.timers[0].due) {
		fired := &t.timers[0]
		t.timers = t.timers[1:]
		switch sender := fired.sender; {
		case sender.closed():
		case sender.isSM && fired.retry < t.Retries:
			t.fromClient(sender, &fired.original, fired.retry+1)
		default:
			t.recordTimeout(sender, &fired.request)
			fired.original.markDropped()
			sender.toClient.queue(&fired.original)
		}
	}
}
