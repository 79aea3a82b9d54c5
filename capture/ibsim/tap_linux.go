package ibsim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/madcap-ib/madcap/capture"
)

const (
	tapSuffix = "-tap"
	// maxNameLength leaves room in a socket address for the longest suffix.
	maxNameLength = 80
	// startLimit is how long a simulator that was started at the same moment
	// gets to appear.
	startLimit = 2 * time.Second
	// idleWait bounds how long the end of the capture goes unnoticed.
	idleWait = 100 * time.Millisecond
)

// tap is the proxy. One goroutine does all relaying, so records are in the order
// in which the MADs passed.
type tap struct {
	Source
	*recorder
	// listener takes the control messages of all clients.
	listener socket
	clients  []*client
	// timers holds lost requests until they time out, earliest first.
	timers []timer
	// polled has the listener, then each client's control, toSimulator and toClient.
	polled   []unix.PollFd
	received [maxBurst]datagram
	// busy says that something has just arrived.
	busy bool
}

func runTap(ctx context.Context, source Source, sink capture.Sink) error {
	if source.Name == "" || len(source.Name) > maxNameLength {
		return fmt.Errorf("a simulator's name has 1 to %d characters", maxNameLength)
	}
	t := &tap{Source: source, recorder: newRecorder(source, sink)}
	defer t.finish()
	if err := t.awaitSimulator(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	if err := t.listen(); err != nil {
		return err
	}
	defer t.close()
	sink.Ready()
	return onBatchThread(func() error { return t.relay(ctx) })
}

// relay works until ctx ends, and then briefly on what is still under way.
func (t *tap) relay(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := t.step(t.untilNextTimer(idleWait)); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(idleWait); time.Now().Before(deadline); {
		if err := t.step(0); err != nil || !t.busy {
			return err
		}
	}
	return nil
}

// dialSimulator opens a control connection.
func (t *tap) dialSimulator() (socket, error) {
	return openSocket(anyAddress(), address("%s:ctl", t.Name))
}

func (t *tap) awaitSimulator(ctx context.Context) error {
	for deadline := time.Now().Add(startLimit); ctx.Err() == nil; time.Sleep(idleWait / 5) {
		probe, err := t.dialSimulator()
		probe.close()
		if !errors.Is(err, unix.ECONNREFUSED) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("no simulator named %q is running; start one with: IBSIM_SOCKNAME=%s ibsim -s -n TOPOLOGY", t.Name, t.Name)
		}
	}
	return nil
}

func (t *tap) listen() (err error) {
	t.listener, err = openSocket(address("%s%s:ctl", t.Name, tapSuffix), nil)
	if errors.Is(err, unix.EADDRINUSE) {
		return fmt.Errorf("the simulator %q is tapped already; stop the other capture first", t.Name)
	} else if err != nil {
		return fmt.Errorf("opening the tap: %w", err)
	}
	// The kernel then tells which process each client is.
	if err := unix.SetsockoptInt(int(t.listener), unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err != nil {
		t.listener.close()
		return fmt.Errorf("opening the tap: %w", err)
	}
	return nil
}

// close frees the clients' slots and fails their open control requests, for
// which they would wait forever.
func (t *tap) close() {
	_ = unix.Shutdown(int(t.listener), unix.SHUT_RD)
	for _, c := range t.clients {
		t.evict(c)
	}
	for {
		request, err := t.receiveControl()
		if err != nil {
			break
		}
		t.refuse(request.from)
	}
	t.listener.close()
}

// step waits for up to limit and relays what has arrived.
func (t *tap) step(limit time.Duration) error {
	t.clients = slices.DeleteFunc(t.clients, (*client).closed)
	t.polled = append(t.polled[:0], unix.PollFd{Fd: int32(t.listener), Events: unix.POLLIN})
	for _, c := range t.clients {
		t.polled = append(t.polled, c.pollControl(), pollData(&c.toSimulator, &c.toClient), pollData(&c.toClient, &c.toSimulator))
	}
	if !t.busy || t.isDue() {
		t.handOver()
	}
	n, err := poll(t.polled, limit, t.busy)
	if errors.Is(err, unix.EINTR) {
		// Go's scheduler interrupts a busy wait about as often as one would end.
		t.busy = limit == 0 || t.busy && time.Since(time.Unix(0, t.now)).Abs() < busyWait
		return nil
	} else if err != nil {
		return fmt.Errorf("waiting for MADs: %w", err)
	}
	t.busy, t.now = n > 0, time.Now().UnixNano()
	for i, c := range t.clients {
		if c.attached() {
			t.receiveData(c, t.polled[2+3*i].Revents, t.polled[3+3*i].Revents)
		}
	}
	t.fireTimers()
	t.sendData()
	for i, c := range t.clients {
		if t.polled[1+3*i].Revents != 0 && !c.closed() {
			t.relayControlReply(c)
		}
	}
	if t.polled[0].Revents != 0 {
		t.relayControlRequest()
	}
	return nil
}

// pollData asks for input on o only if its opposite has room to pass it on.
func pollData(o, opposite *outlet) unix.PollFd {
	polled := unix.PollFd{Fd: int32(o.socket)}
	if !opposite.backedUp() {
		polled.Events |= unix.POLLIN
	}
	if o.backedUp() {
		polled.Events |= unix.POLLOUT
	}
	return polled
}

// clientIn returns the attached client that has a slot, or nil.
func (t *tap) clientIn(slot uint64) *client {
	for _, c := range t.clients {
		if c.attached() && uint64(c.slot) == slot {
			return c
		}
	}
	return nil
}
