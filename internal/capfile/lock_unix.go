//go:build unix

package capfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Lock marks a file as being recorded until it is closed. It fails only if
// another process has done so; a file system without locks goes unprotected.
func Lock(file *os.File) error {
	if errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return errors.New("another capture is writing it; stop that one or choose another name")
	}
	return nil
}
