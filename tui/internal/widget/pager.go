package widget

import (
	"strings"

	"github.com/gdamore/tcell/v2"
)

// Pager is a pane of text that scrolls and has no cursor.
type Pager struct {
	chrome
	// Lines returns the text, laid out for that width.
	Lines func(width int) []Line

	top, length int
}

// NewPager returns a pager that shows lines.
func NewPager(theme *Theme, title string, lines func(width int) []Line) *Pager {
	return &Pager{chrome: newChrome(theme, title), Lines: lines}
}

// Move implements Pane.
func (p *Pager) Move(m Motion) {
	p.top = travel(m, p.top, max(p.length-p.body.Height+1, 1), p.body.Height)
}

// Click implements Pane.
func (p *Pager) Click(int, int) {}

// Text returns all of the text.
func (p *Pager) Text() string {
	var text strings.Builder
	for _, line := range p.Lines(Unlimited) {
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return text.String()
}

// Draw implements tview.Primitive.
func (p *Pager) Draw(screen tcell.Screen) {
	p.drawChrome(screen)
	width := p.body.Width - 2
	lines := p.Lines(width)
	p.length = len(lines)
	p.top = clamp(p.top, 0, p.length-p.body.Height)
	for y, line := range lines[p.top:min(p.length, p.top+p.body.Height)] {
		Print(screen, p.body.X+1, p.body.Y+y, width, line)
	}
	p.drawScrollbar(screen, p.body, p.top, p.length)
}
