package widget

import (
	"strings"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"
)

// Candidate is one way to complete the text of a Prompt.
type Candidate struct{ Text, Help string }

// Completion offers candidates to replace the bytes from Start to End.
type Completion struct {
	Start, End int
	Candidates []Candidate
}

// Problem is a fault in the text of a Prompt, in the bytes from Start to End.
type Problem struct {
	Message    string
	Start, End int
}

// Prompt is a one-line editor with history, completion and live checking.
type Prompt struct {
	*tview.Box
	// History holds earlier entries, oldest first.
	History []string
	// Complete and Check, if set, are called whenever the text changes.
	Complete func(text string, cursor int) Completion
	Check    func(text string) *Problem

	theme      *Theme
	label      string
	editor     *tview.TextArea
	problem    *Problem
	completion Completion
	chosen     int    // the candidate now in the text, or -1
	recalled   int    // how far back in History the text is from
	draft      string // the text before History was entered
}

// NewPrompt returns a prompt that holds text, with the cursor at its end.
func NewPrompt(theme *Theme, label, text, placeholder string) *Prompt {
	editor := tview.NewTextArea().SetWrap(false).SetTextStyle(theme.Text).SetSelectedStyle(theme.Cursor).
		SetPlaceholder(tview.Escape(placeholder)).SetPlaceholderStyle(theme.Faint)
	editor.SetBackgroundColor(tcell.ColorDefault)
	editor.SetRect(0, 0, Unlimited, 1)
	editor.Focus(nil)
	editor.SetText(text, true)
	return &Prompt{Box: tview.NewBox(), theme: theme, label: label, editor: editor, chosen: -1}
}

// Text returns what has been typed.
func (p *Prompt) Text() string { return p.editor.GetText() }

// Problem returns what Check said of the text, or nil.
func (p *Prompt) Problem() *Problem { return p.problem }

// Edit applies an editing key.
func (p *Prompt) Edit(key *tcell.EventKey) {
	p.editor.InputHandler()(key, func(tview.Primitive) {})
	p.recalled = 0
	p.check()
	p.suggest()
}

// Paste inserts text at the cursor, as one line.
func (p *Prompt) Paste(text string) {
	oneLine := strings.NewReplacer("\n", " ", "\t", " ").Replace(strings.TrimSpace(text))
	_, start, end := p.editor.GetSelection()
	p.editor.Replace(start, end, strings.Map(printable, oneLine))
	p.completion = Completion{}
	p.check()
}

func (p *Prompt) check() {
	if p.Check != nil {
		p.problem = p.Check(p.Text())
	}
}

func (p *Prompt) suggest() {
	p.completion, p.chosen = Completion{}, -1
	if p.Complete != nil {
		_, _, cursor := p.editor.GetSelection()
		p.completion = p.Complete(p.Text(), cursor)
	}
}

// Cycle puts the next or previous candidate into the text.
func (p *Prompt) Cycle(step int) {
	if len(p.completion.Candidates) == 0 {
		p.suggest()
	}
	count := len(p.completion.Candidates)
	if count == 0 {
		return
	}
	if p.chosen < 0 && step < 0 {
		p.chosen = 0
	}
	p.chosen = (p.chosen + step + count) % count
	text := p.completion.Candidates[p.chosen].Text
	p.editor.Replace(p.completion.Start, p.completion.End, text)
	p.completion.End = p.completion.Start + len(text)
	if count == 1 {
		p.completion, p.chosen = Completion{}, -1
	}
	p.check()
}

// Step moves down or up: through the candidates once Cycle has entered them,
// and through the history otherwise.
func (p *Prompt) Step(step int) {
	if p.chosen >= 0 || step > 0 && p.recalled == 0 {
		p.Cycle(step)
		return
	}
	if p.recalled == 0 {
		p.draft = p.Text()
	}
	p.recalled = clamp(p.recalled-step, 0, len(p.History))
	text := p.draft
	if p.recalled > 0 {
		text = p.History[len(p.History)-p.recalled]
	}
	p.editor.SetText(text, true)
	p.completion = Completion{}
	p.check()
}

// Draw implements tview.Primitive. The candidates cover the rows below.
func (p *Prompt) Draw(screen tcell.Screen) {
	x, y, width, _ := p.GetRect()
	Print(screen, x, y, width, Line{}.Pad(width))
	used := Print(screen, x, y, width, Styled(p.theme.Cursor, " "+p.label+" ").Pad(1))
	area := Rect{x + used, y, width - used, 1}
	if area.Width < 2 {
		return
	}
	style := p.theme.Text
	if p.Check != nil && p.problem == nil {
		style = p.theme.Good
	}
	area.Place(p.editor.SetTextStyle(style))
	p.scroll(area.Width)
	p.editor.Draw(screen)
	if p.problem != nil {
		for at := max(p.column(p.problem.Start), 0); at < min(p.column(p.problem.End), area.Width); at++ {
			text, _, _ := screen.Get(area.X+at, y)
			screen.Put(area.X+at, y, text, p.theme.Error.Underline(true))
		}
	}
	p.drawCandidates(screen, area.X+max(p.column(p.completion.Start), 0)-1, y+1)
}

// scroll keeps the cursor in sight after the text or the width has changed.
func (p *Prompt) scroll(width int) {
	_, offset := p.editor.GetOffset()
	_, _, cursor := p.editor.GetSelection()
	at := p.column(cursor) + offset
	p.editor.SetOffset(0, clamp(min(offset, textWidth(p.Text())-width+1), max(at-width+1, 0), at))
}

// column returns where a byte offset of the text is drawn.
func (p *Prompt) column(offset int) int {
	_, scrolled := p.editor.GetOffset()
	text := p.Text()
	return textWidth(text[:clamp(offset, 0, len(text))]) - scrolled
}

func (p *Prompt) drawCandidates(screen tcell.Screen, x, y int) {
	const most = 10
	screenWidth, screenHeight := screen.Size()
	all := p.completion.Candidates
	count := clamp(min(most, screenHeight-y-3), 0, len(all))
	if count == 0 {
		return
	}
	first := clamp(p.chosen-count+1, 0, len(all)-count)
	shown := all[first : first+count]
	textSize, helpSize := 0, 0
	for _, candidate := range shown {
		textSize, helpSize = max(textSize, textWidth(candidate.Text)), max(helpSize, textWidth(candidate.Help))
	}
	width := min(textSize+helpSize+4, screenWidth-2, 100)
	x = clamp(x-1, 0, screenWidth-width-2)
	edge := Span{"│", p.theme.Accent}
	for i, candidate := range shown {
		line := Plain(" "+candidate.Text).Pad(textSize-textWidth(candidate.Text)+2).Add(p.theme.Faint, candidate.Help).Clip(width)
		if line = line.Pad(width - line.Width()); first+i == p.chosen {
			line = line.restyled(p.theme.Cursor)
		}
		Print(screen, x, y+i, width+2, append(append(Line{edge}, line...), edge))
	}
	bottom := repeat("─", width)
	if first+count < len(all) {
		bottom = repeat("─", width-2) + "▼─"
	}
	Print(screen, x, y+count, width+2, Styled(p.theme.Accent, "└"+bottom+"┘"))
}
