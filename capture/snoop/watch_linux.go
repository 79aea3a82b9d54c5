package snoop

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// watchDevices calls changed, from one goroutine, whenever the RDMA devices may
// have changed. Uevents make that prompt, and a timer covers containers, which
// get none, and attempts that have to be repeated.
func watchDevices(changed func()) (stop func()) {
	const interval = 2 * time.Second
	var running sync.WaitGroup
	done, news := make(chan struct{}), make(chan struct{}, 1)
	news <- struct{}{} // for what happened before the socket was open
	uevents, err := openUevents()
	if err == nil {
		running.Go(func() { forwardUevents(uevents, news) })
	}
	running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-news:
			case <-ticker.C:
			}
			changed()
		}
	})
	return func() {
		close(done)
		if uevents != nil {
			uevents.Close()
		}
		running.Wait()
	}
}

func openUevents() (*os.File, error) {
	const kernelGroup = 1
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_KOBJECT_UEVENT)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(socket), "uevents")
	if err := unix.Bind(socket, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: kernelGroup}); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func forwardUevents(uevents *os.File, news chan<- struct{}) {
	buffer := make([]byte, 8<<10)
	for {
		size, err := uevents.Read(buffer)
		overflowed := errors.Is(err, unix.ENOBUFS)
		if err != nil && !overflowed {
			return
		}
		if overflowed || bytes.Contains(buffer[:size], []byte("\x00SUBSYSTEM=infiniband\x00")) {
			select {
			case news <- struct{}{}:
			default:
			}
		}
	}
}
