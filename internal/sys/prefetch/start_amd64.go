package prefetch

import "unsafe"

//go:noescape
func start(p unsafe.Pointer)
