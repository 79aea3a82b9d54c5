// Package prefetch asks the processor to load memory that will be needed soon.
// A stream of packets pushes all else out of its caches.
package prefetch

import "unsafe"

// Start begins to load the first three cache lines at p, and does not wait for them.
// It never faults, whatever lies there.
func Start[T any](p *T) { start(unsafe.Pointer(p)) }
