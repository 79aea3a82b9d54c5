//go:build unix

package capfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Lock marks a file as being recorded until it is closed. It fails only if
// another process has done so; a file system without locks goes unprotected.
func Lock(file *os.File) error { return flock(file, unix.LOCK_EX) }

// CheckFree fails only if the file at path is being recorded.
func CheckFree(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	return flock(file, unix.LOCK_SH)
}

func flock(file *os.File, how int) error {
	if errors.Is(unix.Flock(int(file.Fd()), how|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return errors.New("another capture is writing it; stop that one or choose another name")
	}
	return nil
}
