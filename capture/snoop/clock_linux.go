package snoop

import "golang.org/x/sys/unix"

// monotonicNow reads the clock of bpf_ktime_get_ns.
func monotonicNow() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return now.Nano()
}
