// Package guest tests capture against real kernels. Its tests are scenarios
// that package vm runs in QEMU guests.
package guest
