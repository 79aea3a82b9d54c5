// Command termsvg turns the output of "tmux capture-pane -e -N" on its standard
// input into an SVG picture of the screen. scripts/screenshot uses it.
package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"html"
	"io"
	"log"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/uniseg"
)

// Sizes in pixels. The cell is that of DejaVu Sans Mono and Menlo.
const (
	fontSize, cellWidth, cellHeight = 14, 8.43, 17
	baseline, margin                = 13, 10
)

// xterm holds the first colours as xterm shows them; tcell has the others.
var xterm = [...]string{"#000000", "#cd0000", "#00cd00", "#cdcd00", "#0000ee", "#cd00cd", "#00cdcd", "#e5e5e5"}

var (
	token = regexp.MustCompile(`\x1b\[([0-9;:]*)m|[^\x1b]+`)
	word  = regexp.MustCompile(`\S+`)
)

// pen is the state that SGR sequences set. An empty colour is the default.
type pen struct {
	ink, fill                     string
	bold, dim, underline, reverse bool
}

// picture collects the two layers of the SVG.
type picture struct {
	ink, paper   string
	fills, words strings.Builder
}

func main() {
	light := flag.Bool("light", false, "draw dark text on white")
	flag.Parse()
	p := &picture{ink: "#d4d4d4", paper: "#1a1a1a"}
	if *light {
		p.ink, p.paper = "#1a1a1a", "#ffffff"
	}
	if err := p.convert(os.Stdout, os.Stdin); err != nil {
		log.Fatal(err)
	}
}

func (p *picture) convert(w io.Writer, r io.Reader) error {
	var current pen
	var columns, rows int
	lines := bufio.NewScanner(r)
	for ; lines.Scan(); rows++ {
		column := 0
		for _, match := range token.FindAllStringSubmatch(lines.Text(), -1) {
			if match[0][0] == '\x1b' {
				current.apply(strings.Split(match[1], ";"))
			} else {
				p.draw(column, rows, match[0], current)
				column += uniseg.StringWidth(match[0])
			}
		}
		columns = max(columns, column)
	}
	if err := lines.Err(); err != nil {
		return err
	}
	width, height := float64(columns)*cellWidth+2*margin, rows*cellHeight+2*margin
	_, err := fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0[1]f" height="%[2]d" viewBox="0 0 %.0[1]f %[2]d" `+
		`font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="%[3]d">
<rect width="100%%" height="100%%" rx="6" fill="%s"/>
<g shape-rendering="crispEdges">
%s</g>
%s</svg>
`, width, height, fontSize, p.paper, &p.fills, &p.words)
	return err
}

// draw places each word by itself, so that columns line up in any font.
func (p *picture) draw(column, row int, text string, with pen) {
	ink, fill := cmp.Or(with.ink, p.ink), cmp.Or(with.fill, p.paper)
	if with.reverse {
		ink, fill = fill, ink
	}
	span := func(s string) float64 { return float64(uniseg.StringWidth(s)) * cellWidth }
	x, y := margin+float64(column)*cellWidth, margin+row*cellHeight
	rectangle := func(y, height int, color string) {
		fmt.Fprintf(&p.fills, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`+"\n", x, y, span(text), height, color)
	}
	if fill != p.paper {
		rectangle(y, cellHeight, fill)
	}
	if with.underline {
		rectangle(y+baseline+2, 1, ink)
	}
	var extras string
	if with.bold {
		extras += ` font-weight="bold"`
	}
	if with.dim {
		extras += ` opacity="0.6"`
	}
	for _, at := range word.FindAllStringIndex(text, -1) {
		fmt.Fprintf(&p.words, `<text x="%.1f" y="%d" textLength="%.1f" fill="%s"%s>%s</text>`+"\n",
			x+span(text[:at[0]]), y+baseline, span(text[at[0]:at[1]]), ink, extras, html.EscapeString(text[at[0]:at[1]]))
	}
}

func (p *pen) apply(codes []string) {
	switches := map[int]*bool{1: &p.bold, 2: &p.dim, 4: &p.underline, 7: &p.reverse}
	colors := map[int]*string{3: &p.ink, 4: &p.fill}
	for i := 0; i < len(codes); i++ {
		code, _ := strconv.Atoi(codes[i])
		switch color := colors[code/10]; {
		case code == 0:
			*p = pen{}
		case switches[code] != nil:
			*switches[code] = true
		case color == nil:
		case code%10 == 9:
			*color = ""
		case code%10 == 8 && i+2 < len(codes):
			index, _ := strconv.Atoi(codes[i+2])
			*color, i = tcell.PaletteColor(index).CSS(), i+2
		default:
			*color = xterm[code%10%len(xterm)]
		}
	}
}
