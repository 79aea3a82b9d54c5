//go:build !amd64

package prefetch

import "unsafe"

func start(unsafe.Pointer) {}
