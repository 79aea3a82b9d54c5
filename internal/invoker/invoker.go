// Package invoker lets a program that runs under sudo act as the user who
// started it. Files then belong to that user, can be made in a home folder on
// root-squashed NFS, and cannot be any that the user could not have touched.
//
// Without sudo, everything here acts as the process itself.
package invoker

import (
	"io/fs"
	"os"
)

// OpenFile is os.OpenFile with the invoking user's rights.
func OpenFile(name string, flag int, mode fs.FileMode) (file *os.File, err error) {
	err = Do(func() error {
		file, err = os.OpenFile(name, flag, mode)
		return err
	})
	return file, err
}
