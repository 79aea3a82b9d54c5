//go:build !unix

package recorder

import "os"

func lock(*os.File) error { return nil }
