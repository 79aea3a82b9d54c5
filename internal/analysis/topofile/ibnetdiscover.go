package topofile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/madcap-ib/madcap/internal/analysis/fabric"
	"github.com/madcap-ib/madcap/internal/sys/text"
)

// record is a node record of a topology file.
type record struct {
	fabric.ListedNode
	// id is the quoted string by which the file's links name the node.
	id    string
	index int
	// peerIDs holds the id of the node beyond each of Ports.
	peerIDs []string
}

var (
	nodeLine = text.Pattern(`^(Switch|Ca|Hca|Rt)\s+(\d+)\s+"([^"]*)"\s*(?:#(.*))?$`)
	// A port line is [port][ext n](port GUID) "peer"[port][ext n](port GUID) # comment.
	portLine   = text.Pattern(`^\[(\d+)\](?:\[ext \d+\])?(?:\(([[:xdigit:]]+)\))?\s*"([^"]*)"\s*\[(\d+)\][^#]*(?:#(.*))?$`)
	valueLine  = text.Pattern(`^([a-z]+)=(\w+)(?:\(([[:xdigit:]]+)\))?\s*(?:#.*)?$`)
	lidAndLMC  = text.Pattern(`\blid (\d+) lmc (\d+)`)
	linkRate   = text.Pattern(`\b(\d+)x([A-Z]+(?:10)?)\b`)
	guidInID   = text.Pattern(`^[SHR]-([[:xdigit:]]{16})$`)
	groupTitle = text.Pattern(`^(Chassis \d|Non-Chassis Nodes|Hostname:|Xsigo)`)
)

// records parses the usual output of ibnetdiscover: a record for each node. It
// holds the record being read, and the values given for the next.
type records struct {
	nodes   []*record
	byID    map[string]*record
	current *record
	next    fabric.ListedNode
	// nextPortGUID is that of a switch's port 0.
	nextPortGUID uint64
}

func (p *records) parseLine(line string) (bool, error) {
	if m := portLine().FindStringSubmatch(line); m != nil {
		return true, p.parsePort(m[1], m[2], m[3], m[4], m[5])
	}
	if m := valueLine().FindStringSubmatch(line); m != nil {
		return true, p.parseValue(m[1], m[2], m[3])
	}
	if m := nodeLine().FindStringSubmatch(line); m != nil {
		return true, p.parseNode(m[1], m[2], m[3], m[4])
	}
	return groupTitle().MatchString(line), nil
}

func (p *records) finish() (*fabric.Topology, error) {
	topology := new(fabric.Topology)
	for _, n := range p.nodes {
		if n.GUID == 0 && !slices.ContainsFunc(n.Ports, func(p fabric.ListedPort) bool { return p.GUID != 0 }) {
			return nil, fmt.Errorf("node %.64q has no GUID; put a caguid= or switchguid= line before it", n.id)
		}
		for i, id := range n.peerIDs {
			if peer := p.byID[id]; peer != nil && n.Ports[i].Number != 0 {
				n.Ports[i].Peer = peer.index
			} else if n.Ports[i].PeerPort != 0 {
				n.Ports[i].PeerPort = 0
				topology.Unlisted++
			}
		}
		topology.Nodes = append(topology.Nodes, n.ListedNode)
	}
	return topology, nil
}

func (p *records) parseValue(name, text, portGUID string) error {
	value, err := strconv.ParseUint(text, 0, 64)
	if err != nil {
		return fmt.Errorf("%s has the value %.40q, which is not a number", name, text)
	}
	switch name {
	case "vendid":
		p.next.VendorID = uint32(value)
	case "devid":
		p.next.DeviceID = uint16(value)
	case "sysimgguid":
		p.next.SystemImageGUID = value
	case "switchguid", "caguid", "hcaguid", "rtguid":
		p.next.GUID = value
		p.nextPortGUID, _ = strconv.ParseUint(portGUID, 16, 64) // it is optional
	}
	return nil
}

func (p *records) parseNode(kind, ports, id, comment string) error {
	n := &record{ListedNode: p.next, id: id, index: len(p.nodes)}
	n.Type = parseNodeType(kind)
	var err error
	if n.NumPorts, err = parsePortNumber(ports, 10); err != nil {
		return err
	}
	if m := guidInID().FindStringSubmatch(id); m == nil {
		n.Description = id
	} else if n.GUID == 0 {
		n.GUID, _ = strconv.ParseUint(m[1], 16, 64) // the pattern allows nothing else
	}
	if len(p.nodes) == maxNodes {
		return errTooManyNodes
	}
	if p.byID[id] != nil {
		return fmt.Errorf("node %.64q is listed twice", id)
	}
	// A description may itself hold quotes.
	if first, last := strings.Index(comment, `"`), strings.LastIndex(comment, `"`); first < last {
		n.Description, comment = comment[first+1:last], comment[last+1:]
	}
	if n.Type == fabric.Switch {
		n.EnhancedPort0 = strings.Contains(comment, "enhanced")
		own := fabric.ListedPort{GUID: p.nextPortGUID}
		readLID(&own, comment)
		n.Ports, n.peerIDs = append(n.Ports, own), append(n.peerIDs, "")
	}
	p.nodes, p.byID[id] = append(p.nodes, n), n
	p.current, p.next, p.nextPortGUID = n, fabric.ListedNode{}, 0
	return nil
}

func (p *records) parsePort(number, guid, peerID, peerPort, comment string) error {
	n := p.current
	if n == nil {
		return errors.New("a port is listed before any Switch, Ca or Rt line")
	}
	var port fabric.ListedPort
	var err error
	if port.Number, err = parsePortNumber(number, 10); err != nil {
		return err
	}
	if port.PeerPort, err = parsePortNumber(peerPort, 10); err != nil {
		return err
	}
	if port.Number > n.NumPorts {
		return fmt.Errorf("node %.64q has no port %d, only %d", n.id, port.Number, n.NumPorts)
	}
	if slices.ContainsFunc(n.Ports, func(p fabric.ListedPort) bool { return p.Number == port.Number }) {
		return fmt.Errorf("port %d of node %.64q is listed twice", port.Number, n.id)
	}
	if n.Type != fabric.Switch {
		port.GUID, _ = strconv.ParseUint(guid, 16, 64) // it is optional
		own, _, _ := strings.Cut(comment, `"`)
		readLID(&port, own)
	}
	if m := linkRate().FindStringSubmatch(comment[strings.LastIndex(comment, `"`)+1:]); m != nil {
		port.Lanes, port.Speed = parseLanes(m[1]), fabric.ParseSpeed(m[2])
	}
	n.Ports, n.peerIDs = append(n.Ports, port), append(n.peerIDs, peerID)
	return nil
}

func parsePortNumber(text string, base int) (uint8, error) {
	number, err := strconv.ParseUint(text, base, 8)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("%.20s is not a port number, which runs from 1 to 255", text)
	}
	return uint8(number), nil
}

func readLID(p *fabric.ListedPort, comment string) {
	if m := lidAndLMC().FindStringSubmatch(comment); m != nil {
		lid, _ := strconv.ParseUint(m[1], 10, 16) // too great a number reads as no unicast LID
		lmc, _ := strconv.ParseUint(m[2], 10, 3)
		if fabric.IsUnicast(uint16(lid)) {
			p.LID, p.LMC = uint16(lid), uint8(lmc)
		}
	}
}
