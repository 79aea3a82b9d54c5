package widget

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/gdamore/tcell/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/rivo/tview"
	"pgregory.net/rapid"
)

var theme = NewTheme(256)

func newScreen(width, height int) tcell.SimulationScreen {
	screen := tcell.NewSimulationScreen("")
	if err := screen.Init(); err != nil {
		panic(err)
	}
	screen.SetSize(width, height)
	return screen
}

func rowsOf(screen tcell.Screen) (rows []string) {
	width, height := screen.Size()
	for y := range height {
		var row strings.Builder
		for x := 0; x < width; {
			text, _, cells := screen.Get(x, y)
			row.WriteString(text)
			x += cells
		}
		rows = append(rows, strings.TrimRight(row.String(), " "))
	}
	return rows
}

func render(p tview.Primitive, width, height int) []string {
	screen := newScreen(width, height)
	p.SetRect(0, 0, width, height)
	p.Draw(screen)
	return rowsOf(screen)
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPrintTreatsEverythingAsText(t *testing.T) {
	screen := newScreen(20, 2)
	Print(screen, 0, 0, 20, Plain("[red]\x1b[2J\u202ea\n"))
	Print(screen, 0, 1, 6, Plain("ab").Add(theme.Error, "日本語"))
	expect(t, rowsOf(screen), "[red]?[2J?a?", "ab日…")
}

func TestWrapKeepsEveryWordWithinTheWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, width := rapid.StringMatching(`[a-c日 ]{0,60}`).Draw(t, "text"), rapid.IntRange(4, 30).Draw(t, "width")
		var all string
		for _, line := range Wrap(Plain("- "), theme.Text, text, width) {
			if all += line.String(); line.Width() > width {
				t.Fatalf("%q is wider than %d", line, width)
			}
		}
		if got, want := strings.ReplaceAll(all, " ", ""), "-"+strings.ReplaceAll(text, " ", ""); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func numbers(length int, asked *int) *Table {
	table := NewTable(theme, "", Column{Title: "No.", Right: true}, Column{Title: "Wide", From: 40}, Column{Title: "Info"})
	table.Len = func() int { return length }
	table.Cells = func(row int) []Line {
		*asked++
		return []Line{Plain(strconv.Itoa(row)), Plain("optional"), Plain("abcdefghijklmnopqrstuvwxyz")}
	}
	return table
}

func TestTableAsksOnlyForTheRowsOnScreen(t *testing.T) {
	asked := 0
	table := numbers(10_000_000, &asked)
	table.Move(Last)
	expect(t, render(table, 24, 3), "    No. Info", "9999998 abcdefghijklmn…", "9999999 abcdefghijklmn…┃")
	if asked != 2 {
		t.Errorf("formatted %d rows to show 2", asked)
	}
	table.Move(Right)
	table.Click(3, 1)
	expect(t, render(table, 24, 3)[1:2], "ijklmnopqrstuvwxyz")
	if row, _ := table.Cursor(); row != 9999998 {
		t.Errorf("the click chose row %d", row)
	}
	table.Click(23, 1)
	if row, _ := table.Cursor(); row != 0 {
		t.Errorf("the top of the scrollbar led to row %d", row)
	}
}

func headerAndPayload(fields ...string) []*Node[int] {
	payload := &Node[int]{Key: "payload", Label: Plain("Payload"), Open: true}
	for _, name := range fields {
		payload.Children = append(payload.Children, &Node[int]{Key: name, Label: Plain(name)})
	}
	return []*Node[int]{{Key: "header", Label: Plain("Header"), Children: []*Node[int]{{Key: "tid", Label: Plain("tid")}}}, payload}
}

func TestTreeKeepsItsPlaceFromPacketToPacket(t *testing.T) {
	tree := NewTree[int](theme, "")
	tree.Show(headerAndPayload("lid", "state"), nil)
	tree.Move(Last)
	tree.Show(headerAndPayload("other"), nil)
	tree.Show(headerAndPayload("state", "width"), nil)
	if got := tree.Text(); got != "state" {
		t.Errorf("the cursor is on %q", got)
	}
	tree.Move(Left)
	tree.Move(Left)
	tree.Search(func(text string) bool { return text == "tid" }, 1)
	expect(t, render(tree, 20, 4), " ▾ Header", "     tid", " ▸ Payload", "")
}

func TestHexHighlightsAndHides(t *testing.T) {
	hex := NewHex(theme, "")
	hex.Show([]byte("0123456789abcdefSECRET\x00\x1b"), func(at int) bool { return at >= 16 && at < 22 })
	hex.Highlight(15, 18)
	expect(t, render(hex, HexNarrow, 2),
		" 0008  38 39 61 62 63 64 65 66  89abcdef",
		" 0010  ** ** ** ** ** ** 00 1b  ******.. ┃")
	if got := hex.Text(); got != "66****" {
		t.Errorf("copied %q", got)
	}
	render(hex, HexWide, 2)
	for x, want := range map[int]int{7: 0, 29: 7, 32: 8, 54: 15, 57: 0, 72: 15} {
		hex.Moved = func(got int) {
			if got != want {
				t.Errorf("column %d is byte %d, want %d", x, got, want)
			}
		}
		hex.Click(x, 0)
	}
}

func connectLadder() *Ladder {
	rungs := []Rung{{Margin: "1", Label: "REQ", Lost: true, Note: "lost"}, {Margin: "12", Label: "REJ", Back: true}}
	ladder := NewLadder(theme, "")
	ladder.Ends = [2]string{"client", "server"}
	ladder.Len, ladder.Rung = func() int { return len(rungs) }, func(row int) Rung { return rungs[row] }
	return ladder
}

func TestLadder(t *testing.T) {
	expect(t, render(connectLadder(), 50, 3),
		"    client                  server",
		"  1 │╌╌ REQ ╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌× │ lost",
		" 12 │◀──────────────────── REJ ──│")
}

func graphOf(samples ...Sample) *Graph {
	graph := NewGraph(theme, "")
	graph.Samples, graph.Time = samples, strconv.Itoa
	graph.Level = func(value float64) string { return fmt.Sprint(value) }
	graph.Describe = func(_ int, mean Sample) string { return fmt.Sprint(mean) }
	return graph
}

func TestGraphAveragesAndKeepsSmallValuesVisible(t *testing.T) {
	graph := graphOf(Sample{All: 150}, Sample{All: 50}, Sample{}, Sample{}, Sample{All: 50}, Sample{All: 50}, Sample{0.1, 0.1})
	expect(t, render(graph, 12, 4), "  100 ┤█", "      │█ █▁", "      └───×", "       0  7")
}

func TestPromptCompletesAndRecalls(t *testing.T) {
	prompt := NewPrompt(theme, "Filter", "a && ", "")
	prompt.History = []string{"older", "newer"}
	prompt.Complete = func(_ string, cursor int) Completion {
		return Completion{5, cursor, []Candidate{{"mad.attr", "Attribute"}, {"mad.tid", "Transaction"}}}
	}
	prompt.Edit(tcell.NewEventKey(tcell.KeyRune, 'm', 0))
	expect(t, render(prompt, 50, 7)[:3], " Filter  a && m",
		"            │ mad.attr  Attribute   │", "            │ mad.tid   Transaction │")
	var seen []string
	for _, step := range []int{-1, -1, -1, 1, 1, 1, 1, -1} {
		prompt.Step(step)
		seen = append(seen, prompt.Text())
	}
	expect(t, seen, "newer", "older", "older", "newer", "a && m", "a && mad.attr", "a && mad.tid", "a && mad.attr")
}

func TestPanesStayInsideAnyArea(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree, hex := NewTree[int](theme, "Tree"), NewHex(theme, "Hex")
		tree.Show(headerAndPayload("lid"), nil)
		hex.Show(make([]byte, 70), func(int) bool { return false })
		pane := rapid.SampledFrom([]Pane{
			numbers(0, new(int)), numbers(99, new(int)), tree, hex, connectLadder(), graphOf(), graphOf(make([]Sample, 90)...),
			NewPager(theme, "Pager", func(width int) []Line { return Wrap(nil, theme.Text, repeat("word ", 50), width) }),
		}).Draw(t, "pane")
		area := Rect{1, 1, rapid.IntRange(0, 45).Draw(t, "width"), rapid.IntRange(0, 6).Draw(t, "height")}
		screen := newScreen(50, 9)
		area.Place(pane)
		for _, motion := range rapid.SliceOfN(rapid.Uint8Max(uint8(Last)), 1, 4).Draw(t, "motions") {
			pane.Move(Motion(motion))
			pane.Draw(screen)
			pane.Click(area.Width/2, area.Height/2)
		}
		for y, row := range rowsOf(screen) {
			for x, r := range []rune(row) {
				if r != ' ' && !area.Contains(x, y) {
					t.Fatalf("%T drew %q at %d,%d, outside %v", pane, r, x, y, area)
				}
			}
		}
	})
}

// contrast is the ratio that WCAG defines, from 1 to 21.
func contrast(a, b tcell.Color) float64 {
	luminance := func(c tcell.Color) float64 {
		linear := func(v int32) float64 { return math.Pow((float64(v)/255+0.055)/1.055, 2.4) }
		r, g, b := c.RGB()
		return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b) + 0.05
	}
	return max(luminance(a)/luminance(b), luminance(b)/luminance(a))
}

func TestColoursReadOnDarkAndLight(t *testing.T) {
	for _, paper := range []tcell.Color{tcell.ColorWhite, tcell.ColorBlack, tcell.NewHexColor(0x1e1e1e)} {
		for i, style := range []tcell.Style{
			theme.Faint, theme.Accent, theme.Good, theme.Warning, theme.Error, theme.Cursor, theme.Parked, theme.Alarm, theme.Caution,
		} {
			ink, fill, _ := style.Decompose()
			if fill == tcell.ColorDefault {
				fill = paper
			}
			if ratio := contrast(ink, fill); ratio < 3.5 {
				t.Errorf("style %d has a contrast of %.1f on %s", i, ratio, fill.CSS())
			}
		}
	}
}
