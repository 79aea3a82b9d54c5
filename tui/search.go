package tui

import (
	"bytes"
	"strings"

	"github.com/madcap-ib/madcap/internal/dissect"
	"github.com/madcap-ib/madcap/internal/text"
	"github.com/madcap-ib/madcap/tui/internal/widget"
)

// searcher is a pane that can look through its own rows.
type searcher interface {
	Search(matches func(string) bool, step int) bool
}

func (a *app) askSearch() {
	a.ask("Search", "", "text, in any case; then n and N for the next and previous match", func(wanted string) {
		a.searches = remember(a.searches, wanted)
		a.search(forward)
	}).History = a.searches
}

// search looks in the focused pane, or else in the view's first list.
func (a *app) search(step int) {
	if len(a.searches) == 0 {
		a.say("Press s to say what to search for")
		return
	}
	wanted := a.searches[len(a.searches)-1]
	lower, what := strings.ToLower(wanted), "match for "+text.Quoted(wanted)
	current := a.current.base()
	for _, pane := range append(current.panes[current.focus:current.focus+1:current.focus+1], current.panes...) {
		switch pane := pane.(type) {
		case *frameList:
			current.focusOn(pane)
			pane.find(what, step, a.packetContains([]byte(lower)))
			return
		case searcher:
			current.focusOn(pane.(widget.Pane))
			if !pane.Search(func(row string) bool { return strings.Contains(strings.ToLower(row), lower) }, step) {
				a.warn("Found no " + what)
			}
			return
		}
	}
}

// packetContains returns a test, for one goroutine, of a packet's line and
// fields as they are shown. A masked key therefore cannot be searched for.
func (a *app) packetContains(lower []byte) func(*dissect.Frame) bool {
	var shown []byte
	keys := dissect.Keys(a.options.ShowKeys)
	return func(frame *dissect.Frame) bool {
		shown = append(frame.AppendSource(shown[:0]), '\n')
		shown = append(frame.AppendDestination(shown), '\n')
		shown = append(frame.AppendInfo(shown), '\n')
		shown = frame.AppendTree(shown, keys, nil)
		return bytes.Contains(bytes.ToLower(shown), lower)
	}
}
