package tui

import (
	"errors"
	"strings"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/packet/filter"
	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/internal/sys/timespec"
	"github.com/madcap-ib/madcap/internal/view/store"
	"github.com/madcap-ib/madcap/tui/internal/widget"
)

// query says which frames the lists show. It is a value, so background work
// can keep a copy.
type query struct {
	text   string
	filter *filter.Filter // nil when text is blank
	all    bool
}

func (q query) matches(frame *dissect.Frame) bool {
	return (q.all || frame.IsMAD() || q.filter.ReadsData()) && (q.filter == nil || q.filter.Match(frame))
}

// place is a point on the user's way through a capture, to which Esc returns.
type place struct {
	view                view
	filter              string
	window              timespec.Period
	packet, transaction uint64
}

// setFilter applies a filter and reports whether it is valid.
func (a *app) setFilter(text string) bool {
	compiled, err := compileFilter(text)
	if err != nil {
		a.warn(problemOf(err).Message)
		return false
	}
	a.query.text, a.query.filter = strings.TrimSpace(text), compiled
	unknown := append(compiled.ResolveNodes(a.capture.FindNodes), compiled.UnknownOrigins(a.capture.Interfaces())...)
	if len(unknown) > 0 && a.status.State == store.Ended {
		a.warn(unknown[0].Error())
	}
	a.requery()
	return true
}

func (a *app) requery() {
	a.dropJob()
	a.packets.list.reset()
	a.transactions.list.reset()
}

// visit shows the packets that match a filter, from a frame on if that is not
// zero, and leaves a way back.
func (a *app) visit(filter string, frame uint64) {
	if a.leave(filter) {
		a.show(a.packets)
		a.packets.focusOn(a.packets.list)
		if frame != 0 {
			a.liftWindowFor(frame)
			a.packets.list.seek(frame)
		}
	}
}

// leave notes the current place, then changes the filter if it differs.
func (a *app) leave(filter string) bool {
	const longestTrail = 100
	here := place{a.current, a.query.text, a.window.Period, a.packets.list.anchor, a.transactions.list.anchor}
	if filter != a.query.text && !a.setFilter(filter) {
		return false
	}
	a.trail = append(a.trail[max(len(a.trail)-longestTrail, 0):], here)
	return true
}

// back undoes one thing, the most recent first.
func (a *app) back() {
	list := a.frameList()
	switch {
	case a.job != nil:
		a.say(string(a.job.kind) + " cancelled")
		a.cancelJob()
	case list != nil && a.query.filter != nil && list.isScanning():
		list.halt()
		a.say("Filtering cancelled; Esc again goes back")
	case a.zoomed:
		a.zoomed = false
	case a.current.base().focus != 0:
		a.current.base().focus = 0
	case a.fabric.undo() != nil:
		a.fabric.undo()()
	case len(a.trail) > 0:
		a.retrace()
	case a.query.filter != nil:
		a.setFilter("")
	default:
		a.setWindow(timespec.Period{})
	}
}

func (a *app) retrace() {
	there := a.trail[len(a.trail)-1]
	a.trail = a.trail[:len(a.trail)-1]
	if there.filter != a.query.text {
		a.setFilter(there.filter)
	}
	a.setWindow(there.window)
	a.show(there.view)
	a.packets.list.anchor, a.transactions.list.anchor = there.packet, there.transaction
}

func (a *app) canGoBack() bool {
	return a.job != nil || a.zoomed || a.current.base().focus != 0 || len(a.trail) > 0 || a.query.filter != nil ||
		!a.window.IsZero() || a.fabric.undo() != nil
}

func (a *app) toggleAll() {
	a.query.all = !a.query.all
	a.requery()
	if others := plural(a.status.Packets-a.status.MADs, "other packet"); a.query.all {
		a.say("Showing MADs and " + others)
	} else {
		a.say("Hiding " + others)
	}
}

func (a *app) askFilter() {
	p := a.ask("Filter", a.query.text, `such as mad.status != 0, or a node's name; Tab lists the fields`, func(text string) {
		if text = a.expandNodeName(text); text == a.query.text {
			a.requery()
		} else {
			a.leave(text)
		}
		if a.frameList() == nil {
			a.show(a.packets)
		}
		a.rememberFilter(text)
	})
	p.History, p.Complete = a.filters.entries, a.completeFilter
	p.Check = func(text string) *widget.Problem {
		_, err := compileFilter(text)
		if a.expandNodeName(text) != strings.TrimSpace(text) {
			return nil
		}
		return problemOf(err)
	}
}

func problemOf(err error) *widget.Problem {
	if mistake, ok := errors.AsType[*filter.Error](err); ok {
		return &widget.Problem{Message: mistake.Message, Start: mistake.Start, End: mistake.End}
	}
	if err != nil {
		return &widget.Problem{Message: err.Error()}
	}
	return nil
}

// Ways to combine the current filter with a test of one field.

func replaceFilter(_, test string) string { return test }

func narrowFilter(current, test string) string {
	if current == "" {
		return test
	}
	return "(" + current + ") && " + test
}

func excludeFromFilter(current, test string) string { return narrowFilter(current, "!("+test+")") }

// completeFilter adds the capture's node names to the fields and values that
// every capture has.
func (a *app) completeFilter(typed string, cursor int) widget.Completion {
	if at := nodeValue().FindStringSubmatchIndex(typed[:cursor]); at != nil {
		wanted := strings.TrimPrefix(typed[at[2]:cursor], `"`)
		return widget.Completion{Start: at[2], End: cursor, Candidates: a.whole.tree.namesWith(wanted, text.Quoted)}
	}
	found := filter.Complete(typed, cursor)
	if len(found.Candidates) == 0 && bareWord().MatchString(typed) {
		return widget.Completion{End: len(typed), Candidates: a.whole.tree.namesWith(typed, text.Terminal)}
	}
	return completionOf(found.Start, found.End, found.Candidates)
}

// bareWord matches a text that may become a node's name.
var bareWord = text.Pattern(`^[\w-]+$`)

// nodeValue matches a comparison with a node's name that is still being typed.
var nodeValue = text.Pattern(`\bnode(?:\.src|\.dst)? *[!=]= *("[^"]*|[\w-]*)$`)

func completionOf(start, end int, candidates []filter.Candidate) widget.Completion {
	completion := widget.Completion{Start: start, End: end}
	for _, candidate := range candidates {
		completion.Candidates = append(completion.Candidates, widget.Candidate{Text: candidate.Text, Help: candidate.Description})
	}
	return completion
}
