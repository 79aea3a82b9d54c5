package snoop

import (
	"golang.org/x/sys/unix"
)

// canHookModules reports whether fentry can find a function in a module's BTF.
// Without the capability, the attempt fails with a misleading "not supported".
func canHookModules() bool { return hasCapability(unix.CAP_SYS_ADMIN) }

func hasCapability(capability uint) bool {
	var sets [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) != nil {
		return false
	}
	return sets[capability/32].Effective&(1<<(capability%32)) != 0
}

// raiseMemoryLockLimit is for kernels before 5.11, which charge maps to that limit.
func raiseMemoryLockLimit() bool {
	return unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}) == nil
}
