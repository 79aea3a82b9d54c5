// Package topofile reads the text files that describe a fabric: topologies and node name maps.
package topofile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/madcap-ib/madcap/internal/analysis/fabric"
	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/pcapng"
)

// Files is what a user's node name map and topology file say.
type Files struct {
	Names    map[uint64]string
	Topology *fabric.Topology
	// Warnings tell what was left out. They are not escaped.
	Warnings []string
}

// Load reads the files at two paths, either of which may be empty.
func Load(nameMap, topology string) (files Files, err error) {
	if err = read(nameMap, files.ReadNames); err != nil {
		return files, fmt.Errorf("node name map: %w", err)
	}
	if err = read(topology, files.ReadTopology); err != nil {
		return files, fmt.Errorf("topology: %w", err)
	}
	return files, nil
}

func read(path string, parse func(name string, r io.Reader) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return parse(path, file)
}

// ReadNames fills in Names. Messages call the file by name.
func (f *Files) ReadNames(name string, r io.Reader) (err error) {
	var warnings []string
	if f.Names, warnings, err = ParseNodeNameMap(r); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, warning := range warnings {
		f.Warnings = append(f.Warnings, name+": "+warning)
	}
	return nil
}

// ReadTopology fills in Topology. Messages call the file by name.
func (f *Files) ReadTopology(name string, r io.Reader) (err error) {
	if f.Topology, err = ParseTopology(r); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if n := f.Topology.Unlisted; n > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s: the file lacks the other end of %s; is it cut short?", name, text.Count(n, "link")))
	}
	return nil
}

// IsText reports whether r, perhaps compressed, starts like a text file and so is
// no capture. It returns a reader of all that r held.
func IsText(r io.Reader) (isText bool, whole io.Reader) {
	var consumed bytes.Buffer
	head := make([]byte, headSize)
	if plain, _, err := pcapng.Decompress(io.TeeReader(r, &consumed)); err == nil {
		n, _ := io.ReadFull(plain, head) // a shorter file is judged by what it has
		isText = n > 0 && startsLikeText(head[:n])
		_ = plain.Close()
	}
	return isText, io.MultiReader(&consumed, r)
}

// format parses one kind of topology file.
type format interface {
	// parseLine reports false if the line is none of the format's.
	parseLine(line string) (bool, error)
	finish() (*fabric.Topology, error)
}

// maxSkipped is how many lines, such as a prompt or a banner, may come before a topology, and after it.
const maxSkipped = 100

var (
	// aside is a message of the tool, a shell's prompt, or the fence of a block in Markdown.
	aside = text.Pattern(`^(ibwarn:|\x60{3}|src/|Script (started|done)|exit$|(\(\S+\) )?(\[[^"\]]*[@~ ][^"\]]*\]|\S*) ?[$#%>]( |$))`)
	// recordStart begins a line of some format, which is then never skipped.
	recordStart = text.Pattern(`^((SW|CA|RT)\s+\d|\{ |\[\d+\](\(|\[|\s*")|0x[[:xdigit:]]{16} |\d+\s+\d+\[)`)
)

const formatNames = "ibnetdiscover, iblinkinfo or OpenSM's opensm-subnet.lst"

// ParseTopology reads the output of ibnetdiscover or iblinkinfo, with or without
// their options, OpenSM's opensm-subnet.lst, or a file of ibsim that gives GUIDs.
func ParseTopology(r io.Reader) (*fabric.Topology, error) {
	p := topologyParser{portList: &portList{nodeGUIDs: map[uint64]bool{}}}
	p.candidates = []format{&records{byID: map[string]*record{}}, p.portList, new(linkInfo), new(subnetList)}
	err := eachLine(r, p.parseLine)
	switch {
	case err != nil:
		return nil, err
	case p.chosen == nil && p.skipped != nil:
		return nil, p.skipped
	case p.chosen == nil:
		return nil, errNoNodes
	}
	topology, err := p.chosen.finish()
	if err == nil && len(topology.Nodes) == 0 {
		return nil, errNoNodes
	}
	return topology, err
}

var errNoNodes = errors.New("it lists no nodes; save the output of ibnetdiscover")

// topologyParser lets the first line that any format knows choose the format.
type topologyParser struct {
	candidates []format
	chosen     format
	portList   *portList
	// skipped is about the first of the lines that were skipped since the latest known one.
	skipped      error
	skippedLines int
}

func (p *topologyParser) parseLine(number int, line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	if strings.HasPrefix(line, "DR path ") {
		p.portList.noteProgress(line)
		return nil
	}
	for _, candidate := range p.candidates {
		if known, err := candidate.parseLine(line); known {
			if p.chosen != nil && p.skipped != nil {
				return p.skipped
			}
			p.chosen, p.candidates, p.skipped, p.skippedLines = candidate, append(p.candidates[:0], candidate), nil, 0
			return err
		}
	}
	if straight := straightener.Replace(line); straight != line {
		return p.parseLine(number, straight)
	}
	if aside().MatchString(line) {
		return nil
	}
	err := fmt.Errorf("%.60q is not a line from %s", line, formatNames)
	if p.chosen != nil {
		err = fmt.Errorf("%.60q is damaged or cut short, or not in the format of the lines above it", line)
	}
	if p.skippedLines++; p.skippedLines > maxSkipped || recordStart().MatchString(line) {
		return err
	}
	if p.skipped == nil {
		p.skipped = atLine(number, err)
	}
	return nil
}
