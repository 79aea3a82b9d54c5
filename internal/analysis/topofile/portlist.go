package topofile

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/madcap-ib/madcap/internal/analysis/fabric"
	"github.com/madcap-ib/madcap/internal/sys/text"
)

const portListEnd = `(SW|CA|RT)\s+(\d+)\s+(\d+)\s+0x([[:xdigit:]]{1,16})`

var (
	// portListLine is TYPE LID PORT GUID WIDTH SPEED, and then either 'name', or
	// - TYPE LID PORT GUID ( 'name' - 'name' ).
	portListLine = text.Pattern(`^` + portListEnd + `\s+(\S+?)x?\s+(\S+)\s+(?:'(.*)'|-\s+` + portListEnd + `\s+\(\s*'(.*)'\s+-\s+'(.*)'\s*\))$`)
	progressLine = text.Pattern(`-> (?:new|known) (?:Channel Adapter|Router|ca|router) \{([[:xdigit:]]{16})\}`)
)

// portList parses the output of ibnetdiscover -p, which has port GUIDs but no node GUIDs.
type portList struct {
	cableList
	// nodeGUIDs holds those of the adapters that ibnetdiscover -s announced.
	nodeGUIDs map[uint64]bool
}

// noteProgress takes in a line that ibnetdiscover -s prints on reaching a node.
func (p *portList) noteProgress(line string) {
	if m := progressLine().FindStringSubmatch(line); m != nil && len(p.nodeGUIDs) < maxNodes {
		guid, _ := strconv.ParseUint(m[1], 16, 64) // the pattern allows nothing else
		p.nodeGUIDs[guid] = true
	}
}

func (p *portList) parseLine(line string) (bool, error) {
	m := portListLine().FindStringSubmatch(line)
	if m == nil {
		return false, nil
	}
	c := &cable{lanes: parseLanes(m[5]), speed: fabric.ParseSpeed(m[6])}
	var err error
	if m[1] == "SW" && m[3] == "0" {
		return true, nil // the lines of the switch's other ports say as much
	}
	if c.near, err = p.parseEnd(m[1:5], m[7]+m[12]); err == nil && m[8] != "" {
		c.far, err = p.parseEnd(m[8:12], m[13])
	}
	return true, cmp.Or(err, p.add(c))
}

func (p *portList) parseEnd(words []string, description string) (cableEnd, error) {
	e, err := parseEnd(words[3], words[1], words[2], 10)
	e.node.Type, e.node.Description = parseNodeType(words[0]), strings.Clone(description)
	// An adapter's GUID is that of its port, or else less by the port's number.
	for _, guid := range [...]uint64{e.portGUID - uint64(e.port), e.portGUID} {
		if e.node.Type != fabric.Switch && p.nodeGUIDs[guid] {
			e.node.GUID = guid
		}
	}
	return e, err
}
