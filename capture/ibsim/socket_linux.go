package ibsim

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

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

// maxBurst is how many datagrams one system call moves.
const maxBurst = 32

// burst is the argument of recvmmsg and sendmmsg. Moving all waiting datagrams
// at once spares system calls, and above all wakes the receiver less often.
type burst struct {
	headers [maxBurst]struct {
		unix.Msghdr
		length uint32
	}
	vectors [maxBurst]unix.Iovec
}

// transfer makes one of those calls, which never blocks, and returns how many
// datagrams it moved.
func (b *burst) transfer(call uintptr, s socket, datagrams []datagram) (int, error) {
	count := min(len(datagrams), maxBurst)
	for i := range count {
		b.vectors[i].Base = &datagrams[i][0]
		b.vectors[i].SetLen(len(datagrams[i]))
		b.headers[i].Iov = &b.vectors[i]
		b.headers[i].SetIovlen(1)
	}
	n, _, errno := unix.RawSyscall6(call, uintptr(s), uintptr(unsafe.Pointer(&b.headers)), uintptr(count), 0, 0, 0)
	switch errno {
	case 0:
		return int(n), nil
	case unix.EAGAIN, unix.EINTR:
		return 0, nil
	}
	return 0, errno
}

// outlet is a data socket with the datagrams that have yet to be sent on it. The
// tap stops reading whatever feeds an outlet whose peer has no room for them.
type outlet struct {
	socket
	backlog []datagram
	burst   burst
}

// receiveBurst returns the whole datagrams that are waiting, in buffer. A peer
// that has gone shows when sending.
func (o *outlet) receiveBurst(buffer []datagram) []datagram {
	n, _ := o.burst.transfer(unix.SYS_RECVMMSG, o.socket, buffer)
	whole := buffer[:0]
	for i := range n {
		if int(o.burst.headers[i].length) == len(buffer[i]) {
			whole = append(whole, buffer[i])
		}
	}
	return whole
}

func (o *outlet) queue(d *datagram) { o.backlog = append(o.backlog, *d) }
func (o *outlet) backedUp() bool    { return len(o.backlog) > 0 }

// flush sends as much of the backlog as the peer takes. An error means that the
// peer has gone.
func (o *outlet) flush() error {
	for o.backedUp() {
		n, err := o.burst.transfer(unix.SYS_SENDMMSG, o.socket, o.backlog)
		if n == 0 {
			return err
		}
		o.backlog = o.backlog[:copy(o.backlog, o.backlog[n:])]
	}
	return nil
}
