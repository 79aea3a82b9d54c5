package widget

import (
	"encoding/hex"
	"fmt"

	"github.com/gdamore/tcell/v2"
)

// Hex is a pane that dumps bytes and highlights a range of them.
type Hex struct {
	chrome
	// Moved, if set, is called with the offset that the user moved to.
	Moved func(offset int)

	data        []byte
	hidden      func(offset int) bool
	start, end  int
	cursor, top int
}

// Widths that a Hex needs, with its divider and scrollbar.
const (
	HexNarrow = hexMargin + 4*8 + 3
	HexWide   = hexMargin + 4*16 + 4
	hexMargin = 7 // the offset column
)

// NewHex returns an empty dump.
func NewHex(theme *Theme, title string) *Hex { return &Hex{chrome: newChrome(theme, title)} }

// Show replaces the bytes. Those for which hidden is true are drawn as stars.
func (h *Hex) Show(data []byte, hidden func(offset int) bool) { h.data, h.hidden = data, hidden }

// Highlight marks the bytes from start to end and scrolls to them.
func (h *Hex) Highlight(start, end int) {
	h.start, h.end = clamp(start, 0, len(h.data)), clamp(end, 0, len(h.data))
	if !h.HasFocus() {
		h.cursor = h.start
	}
}

func (h *Hex) perRow() int {
	if h.body.Width >= HexWide-1 {
		return 16
	}
	return 8
}

// Move implements Pane.
func (h *Hex) Move(m Motion) {
	perRow := h.perRow()
	switch m {
	case Left:
		h.moveTo(h.cursor - 1)
	case Right:
		h.moveTo(h.cursor + 1)
	case First, Last:
		h.moveTo(travel(m, h.cursor, len(h.data), 0))
	default:
		h.moveTo(perRow*travel(m, h.cursor/perRow, h.rows(), h.body.Height) + h.cursor%perRow)
	}
}

// Click implements Pane.
func (h *Hex) Click(x, y int) {
	if !h.body.Contains(x, y) {
		return
	}
	perRow := h.perRow()
	x -= h.body.X + hexMargin
	column := (x - x/(3*8+1)) / 3
	if textStart := 3*perRow + perRow/8; x >= textStart {
		column = x - textStart
	}
	h.moveTo((h.top+y-h.body.Y)*perRow + clamp(column, 0, perRow-1))
}

func (h *Hex) moveTo(offset int) {
	h.cursor = clamp(offset, 0, len(h.data)-1)
	if h.Moved != nil {
		h.Moved(h.cursor)
	}
}

func (h *Hex) rows() int { return (len(h.data) + h.perRow() - 1) / h.perRow() }

// Text returns the highlighted bytes as hex digits.
func (h *Hex) Text() string {
	var text []byte
	for at := h.start; at < h.end; at++ {
		digits, _ := h.cell(at)
		text = append(text, digits...)
	}
	return string(text)
}

// Draw implements tview.Primitive.
func (h *Hex) Draw(screen tcell.Screen) {
	h.drawChrome(screen)
	perRow, height := h.perRow(), h.body.Height
	if !h.HasFocus() {
		h.top = max(h.top, (h.end-1)/perRow-height+1)
	}
	h.top = clamp(h.top, h.cursor/perRow-height+1, h.cursor/perRow)
	h.top = clamp(h.top, 0, h.rows()-height)
	for y := range min(height, h.rows()-h.top) {
		Print(screen, h.body.X, h.body.Y+y, h.body.Width-1, h.line((h.top+y)*perRow, perRow))
	}
	h.drawScrollbar(screen, h.body, h.top, h.rows())
}

func (h *Hex) line(first, perRow int) Line {
	line := Styled(h.theme.Faint, fmt.Sprintf("%*s  ", hexMargin-2, fmt.Sprintf("%04x", first)))
	var characters Line
	for at := first; at < first+perRow; at++ {
		digits, character := h.cell(at)
		style, space := h.style(at), " "
		if at%8 == 7 {
			space = "  "
		}
		spaceStyle := h.theme.Text
		if at >= h.start && at+1 < min(h.end, first+perRow) {
			spaceStyle = h.theme.Cursor
		}
		line = line.Add(style, digits).Add(spaceStyle, space)
		characters = characters.Add(style, character)
	}
	return append(line, characters...)
}

func (h *Hex) cell(at int) (digits, character string) {
	switch {
	case at >= len(h.data):
		return "  ", " "
	case h.hidden(at):
		return "**", "*"
	case h.data[at] < ' ' || h.data[at] > '~':
		return hex.EncodeToString(h.data[at : at+1]), "."
	}
	return hex.EncodeToString(h.data[at : at+1]), string(h.data[at : at+1])
}

func (h *Hex) style(at int) tcell.Style {
	switch {
	case at == h.cursor && h.HasFocus():
		return h.theme.Cursor.Bold(true).Underline(true)
	case at >= h.start && at < h.end:
		return h.theme.Cursor
	case at < len(h.data) && h.data[at] == 0:
		return h.theme.Faint
	}
	return h.theme.Text
}
