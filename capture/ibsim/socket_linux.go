package ibsim

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// socket is a non-blocking datagram socket. The tap polls its sockets itself,
// on one goroutine: a trip through the scheduler for each MAD would cost more
// than simulating it does.
type socket int

const noSocket socket = -1

// address returns one of ibsim's abstract names, which include their final NUL.
func address(format string, args ...any) *unix.SockaddrUnix {
	return &unix.SockaddrUnix{Name: "@" + fmt.Sprintf(format, args...) + "\x00"}
}

// anyAddress makes the kernel pick an unused name.
func anyAddress() *unix.SockaddrUnix { return &unix.SockaddrUnix{} }

// openSocket binds local and, unless it is nil, connects to peer.
func openSocket(local, peer *unix.SockaddrUnix) (socket, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return noSocket, err
	}
	if err = unix.Bind(fd, local); err == nil && peer != nil {
		err = unix.Connect(fd, peer)
	}
	if err != nil {
		_ = unix.Close(fd)
		return noSocket, err
	}
	return socket(fd), nil
}

func (s *socket) close() {
	if *s != noSocket {
		_ = unix.Close(int(*s))
		*s = noSocket
	}
}

// receive reads one datagram and reports whether it filled message.
func (s socket) receive(message []byte) bool {
	n, err := unix.Read(int(s), message)
	return err == nil && n == len(message)
}

func (s socket) send(message []byte) error {
	_, err := unix.Write(int(s), message)
	return err
}

// await waits until the socket has one of the poll events, or until deadline.
func (s socket) await(events int16, deadline time.Time) bool {
	for {
		limit := unix.NsecToTimespec(int64(max(0, time.Until(deadline))))
		n, err := unix.Ppoll([]unix.PollFd{{Fd: int32(s), Events: events}}, &limit, nil)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// outlet is a data socket with the datagrams that its peer has no room for yet.
// The tap stops reading whatever feeds an outlet that is backed up.
type outlet struct {
	socket
	backlog []datagram
}

func (o *outlet) backedUp() bool { return len(o.backlog) > 0 }

// forward sends or queues d. An error means that the peer has gone.
func (o *outlet) forward(d *datagram) error {
	if !o.backedUp() {
		if err := o.send(d[:]); !errors.Is(err, unix.EAGAIN) {
			return err
		}
	}
	o.backlog = append(o.backlog, *d)
	return nil
}

// flush sends as much of the backlog as the peer takes.
func (o *outlet) flush() error {
	for o.backedUp() {
		if err := o.send(o.backlog[0][:]); errors.Is(err, unix.EAGAIN) {
			return nil
		} else if err != nil {
			return err
		}
		o.backlog = o.backlog[1:]
	}
	return nil
}
