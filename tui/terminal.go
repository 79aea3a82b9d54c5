package tui

import (
	"encoding/base64"
	"io"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gdamore/tcell/v2"
)

// readyScreen is a screen that has been initialised, which tview would do again
// and drop the error, and that any goroutine may finalise.
type readyScreen struct {
	tcell.Screen
	finalised sync.Once
}

func (*readyScreen) Init() error { return nil }

func (s *readyScreen) Fini() { s.finalised.Do(s.Screen.Fini) }

// EnableMouse leaves out mere motion, which would flood a slow connection.
func (s *readyScreen) EnableMouse(...tcell.MouseFlags) { s.Screen.EnableMouse(tcell.MouseButtonEvents) }

func (a *app) copyPane() {
	if a.current == a.findings && a.focused() == a.findings.list {
		a.copy(a.findings.explanation.Text())
		return
	}
	a.copy(a.focused().Text())
}

// copy sends text to the clipboard with OSC 52, which also works over ssh.
func (a *app) copy(text string) {
	if isBlank(text) {
		a.say("There is nothing to copy")
		return
	}
	a.screen.SetClipboard([]byte(text))
	// tcell leaves out terminals that call themselves screen, as tmux often does.
	if tty, ok := a.screen.Tty(); ok && strings.HasPrefix(os.Getenv("TERM"), "screen") {
		_, _ = io.WriteString(tty, "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte(text))+"\a")
	}
	a.say("Sent " + plural(utf8.RuneCountInString(text), "character") + " to the terminal's clipboard")
}
