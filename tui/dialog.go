package tui

import (
	"slices"

	"github.com/gdamore/tcell/v2"

	"github.com/madcap-ib/madcap/tui/internal/widget"
)

// prompt is a line being edited in place of the filter bar.
type prompt struct {
	*widget.Prompt
	accept func(text string)
	// cycling tells Complete that the user has asked for candidates, and will wait.
	cycling bool
}

func (a *app) ask(label, text, placeholder string, accept func(text string)) *prompt {
	a.prompt, a.overlay = &prompt{Prompt: widget.NewPrompt(a.theme, label, text, placeholder), accept: accept}, nil
	return a.prompt
}

func (p *prompt) cycle(step int) {
	p.cycling = true
	p.Cycle(step)
	p.cycling = false
}

// acceptPrompt keeps the prompt open while its text has a problem.
func (a *app) acceptPrompt() {
	if p := a.prompt; p.Problem() == nil {
		a.prompt = nil
		p.accept(p.Text())
	}
}

// question is a choice on the bottom line, made with one key.
type question struct {
	text    string
	answers []answer
}

// answer is one of the ways to reply to a question.
type answer struct {
	key, word string
	run       func()
}

// choose asks a question, which Esc cancels.
func (a *app) choose(text string, answers ...answer) {
	a.question = &question{text, append(answers, answer{"Esc", "cancel", func() {}})}
}

func (a *app) answer(key string) {
	answers := a.question.answers
	at := slices.IndexFunc(answers, func(reply answer) bool { return reply.key == key })
	if at >= 0 || key == "Ctrl-C" {
		a.question = nil
	}
	if at >= 0 {
		answers[at].run()
	}
}

func (a *app) drawQuestion(area widget.Rect) {
	room := area.Width - 2
	for _, reply := range a.question.answers {
		room -= a.hint(reply.key, reply.word).Width()
	}
	a.print(&area, widget.Styled(a.theme.Caution, " "+a.question.text).Clip(room).Add(a.theme.Caution, " ").Pad(1), nil)
	for _, reply := range a.question.answers {
		a.print(&area, a.hint(reply.key, reply.word), func(a *app) { a.answer(reply.key) })
	}
}

func (a *app) clearPrompt() { a.prompt.Edit(tcell.NewEventKey(tcell.KeyCtrlU, 0, tcell.ModCtrl)) }

func (a *app) canComplete() bool { return a.prompt.Complete != nil }

func (a *app) hasHistory() bool { return len(a.prompt.History) > 0 }
