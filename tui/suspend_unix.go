//go:build unix

package tui

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// suspend does what Ctrl-Z would if the terminal were not raw.
func (a *app) suspend() {
	if _, isTerminal := a.screen.Tty(); !isTerminal {
		return
	}
	a.loop.Suspend(func() {
		resumed := make(chan os.Signal, 1)
		signal.Notify(resumed, syscall.SIGCONT)
		defer signal.Stop(resumed)
		_ = syscall.Kill(0, syscall.SIGTSTP)
		select {
		case <-resumed:
		case <-time.After(time.Second): // without a shell to return to, the signal is ignored
		}
	})
}
