package topofile

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/madcap-ib/madcap/internal/analysis/fabric"
	"github.com/madcap-ib/madcap/internal/sys/text"
)

var (
	linkInfoHeader = text.Pattern(`^(?:(Switch):?\s+0x([[:xdigit:]]{16})|(CA|Router):)\s?(.*):$`)
	// linkInfoLine is [GUID ["name"]] LID PORT[] ==(rate and state)==> and then,
	// if there is a peer, [GUID] LID PORT[] "name".
	linkInfoLine = text.Pattern(`^(?:0x([[:xdigit:]]{16})\s+(?:"\s*(.*)"\s+)?)?(\d+)\s+(\d+)\[[ \d]*\]\s*==\((.*)\)==>\s*` +
		`(?:(?:0x([[:xdigit:]]{16})\s+)?(\d+)\s+(\d+)\[[ \d]*\]\s+"(.*)"|\[ *\]|"Port not available")`)
	linkInfoRate = text.Pattern(`^\s*(\d+)X\s+(\d\S* Gbps(?: \(FDR10\))?)?`)
)

// linkInfo parses the output of iblinkinfo, also with --line.
type linkInfo struct {
	cableList
	// header is the node whose ports are being listed. With --line there is none.
	header cableEnd
}

func (p *linkInfo) parseLine(line string) (bool, error) {
	if m := linkInfoHeader().FindStringSubmatch(line); m != nil {
		p.header = cableEnd{node: fabric.ListedNode{Type: parseNodeType(m[1] + m[3]), Description: m[4]}}
		p.header.portGUID, _ = strconv.ParseUint(m[2], 16, 64) // only a switch has one
		return true, nil
	}
	m := linkInfoLine().FindStringSubmatch(line)
	if m == nil {
		return false, nil
	}
	c := new(cable)
	var err error
	if c.near, err = parseEnd(m[1], m[3], m[4], 10); err != nil {
		return true, err
	}
	c.near.node, c.near.portGUID = p.header.node, cmp.Or(c.near.portGUID, p.header.portGUID)
	c.near.node.Description = cmp.Or(c.near.node.Description, strings.Clone(m[2]))
	if c.near.portGUID == 0 {
		return true, errors.New(`a port is listed without its "Switch:" line`)
	}
	if rate := linkInfoRate().FindStringSubmatch(m[5]); rate != nil {
		c.lanes, c.speed = parseLanes(rate[1]), parseGbps(rate[2])
	}
	if m[8] != "" {
		c.far, err = parseEnd(m[6], m[7], m[8], 10)
		c.far.node.Description = strings.Clone(m[9])
	}
	return true, cmp.Or(err, p.add(c))
}

func (p *linkInfo) finish() (*fabric.Topology, error) {
	if err := p.findFarEnds(); err != nil {
		return nil, err
	}
	p.inferTypes()
	return p.cableList.finish()
}

// portLabel is all that a line says of a far end, unless it gives its GUID.
type portLabel struct {
	description string
	lid         uint16
	port        uint8
}

func (e *cableEnd) label() portLabel {
	return portLabel{strings.TrimSpace(e.node.Description), e.lid, e.port}
}

// findFarEnds completes each far end from the line that has the cable the other way round.
func (p *linkInfo) findFarEnds() error {
	byLabels := map[[2]portLabel]*cable{}
	for _, c := range p.cables {
		labels := [2]portLabel{c.near.label(), c.far.label()}
		if other := byLabels[labels]; other != nil && c.far.port != 0 && c.far.portGUID == 0 && other.near.portGUID != c.near.portGUID {
			return fmt.Errorf("several nodes are called %.64q and have LID %d; save the output of iblinkinfo --line, which tells them apart",
				c.near.node.Description, c.near.lid)
		}
		byLabels[labels] = c
	}
	for _, c := range p.cables {
		if back := byLabels[[2]portLabel{c.far.label(), c.near.label()}]; back != nil && c.far.portGUID == 0 {
			c.far = back.near
		}
	}
	return nil
}

// inferTypes takes a node that no header names for a switch if its ports share a
// GUID or LID, or if it has more of them than an adapter.
func (p *linkInfo) inferTypes() {
	const mostAdapterPorts = 2
	identity := func(e *cableEnd) nodeKey { return nodeKey{e.portGUID, e.lid, e.label().description} }
	firstPorts, isSwitch := map[nodeKey]uint8{}, map[nodeKey]bool{}
	var untyped []*cableEnd
	for _, c := range p.cables {
		for _, e := range [...]*cableEnd{&c.near, &c.far} {
			if key := identity(e); e.node.Type == 0 && e.port != 0 {
				untyped, firstPorts[key] = append(untyped, e), cmp.Or(firstPorts[key], e.port)
				isSwitch[key] = isSwitch[key] || e.port != firstPorts[key] || e.port > mostAdapterPorts
			}
		}
	}
	for _, e := range untyped {
		if e.node.Type = fabric.CA; isSwitch[identity(e)] {
			e.node.Type = fabric.Switch
		}
	}
}
