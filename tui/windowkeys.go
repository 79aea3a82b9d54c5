package tui

import (
	"strings"
	"time"

	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/internal/sys/timespec"
	"github.com/madcap-ib/madcap/tui/internal/widget"
)

func (a *app) askWindow() {
	p := a.ask("Window", "", "such as 03:10 to 03:15, end-10m, or to 03:15; nothing for the whole capture", func(text string) {
		period, _ := a.parseWindow(text)
		a.windows = remember(a.windows, text)
		a.enterWindow(period)
	})
	p.History = a.windows
	p.Check = func(text string) *widget.Problem {
		_, problem := a.parseWindow(text)
		return problem
	}
}

// windowSeparator is what users write between two times.
var windowSeparator = text.Pattern(`(?i)(?:^|\s)(?:to|until|-)(?:\s|$)|\.\.|–`)

// clockRange is two times of day with only a hyphen between them. An offset
// from UTC looks the same, but needs a date here.
var clockRange = text.Pattern(`^\s*(\d\d?:[\d:.]+)-(\d\d?:[\d:.]+)\s*$`)

func (a *app) parseWindow(text string) (timespec.Period, *widget.Problem) {
	ends := append(windowSeparator().Split(clockRange().ReplaceAllString(text, "$1 to $2"), 2), "", "")
	typed, err := timespec.ParseWindow(strings.TrimSpace(ends[0]), strings.TrimSpace(ends[1]))
	if err != nil {
		return timespec.Period{}, &widget.Problem{Message: "Write a window like 03:10 to 03:15, or with " + timespec.Examples}
	}
	period, err := typed.Resolve(a.period(), time.Now())
	switch {
	case err != nil:
		return period, &widget.Problem{Message: "The window must start before it ends"}
	case !period.IsZero() && !period.Overlaps(a.period()):
		return period, a.outsideCapture()
	}
	return period, nil
}

// timedView is a view whose cursor stands for a moment or a period.
type timedView interface {
	// cursorPeriod is zero if there is nothing under the cursor.
	cursorPeriod() timespec.Period
}

// moveWindowEnd puts the window's start, or else its end, at the cursor.
func (a *app) moveWindowEnd(start bool) {
	var cursor timespec.Period
	if v, ok := a.current.(timedView); ok {
		cursor = v.cursorPeriod()
	}
	period := a.window.Period
	switch {
	case cursor.IsZero():
		a.say("There is no time under the cursor; W asks for a window")
		return
	case start:
		period.Since = cursor.Since
	default:
		period.Until = cursor.Until
	}
	if !period.Until.IsZero() && period.Until.Before(period.Since) {
		if period = (timespec.Period{Until: cursor.Until}); start {
			period = timespec.Period{Since: cursor.Since}
		}
	}
	a.enterWindow(period)
}
