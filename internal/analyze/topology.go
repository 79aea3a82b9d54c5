package analyze

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Topology is a fabric as ibnetdiscover printed it.
type Topology struct {
	nodes []*savedNode
	byID  map[string]*savedNode
}

// savedNode is a node record of a topology file.
type savedNode struct {
	Node
	// id is the quoted string by which the file's links name the node.
	id    string
	ports []savedPort
}

// savedPort is a port line of a topology file, or a switch's port 0.
type savedPort struct {
	Port
	number, peerPort uint8
	peerID           string
}

var (
	nodeLine = regexp.MustCompile(`^(Switch|Ca|Hca|Rt)\s+(\d+)\s+"([^"]*)"\s*(?:#(.*))?$`)
	// A port line is [port][ext n](port GUID) "peer"[port][ext n](port GUID) # comment.
	portLine   = regexp.MustCompile(`^\[(\d+)\](?:\[ext \d+\])?(?:\(([[:xdigit:]]+)\))?\s*"([^"]*)"\s*\[(\d+)\][^#]*(?:#(.*))?$`)
	valueLine  = regexp.MustCompile(`^([a-z]+)=(\w+)(?:\(([[:xdigit:]]+)\))?\s*(?:#.*)?$`)
	lidAndLMC  = regexp.MustCompile(`\blid (\d+) lmc (\d+)`)
	linkRate   = regexp.MustCompile(`\b(\d+)x([A-Z]+(?:10)?)\b`)
	guidInID   = regexp.MustCompile(`^[SHR]-([[:xdigit:]]{16})$`)
	groupTitle = regexp.MustCompile(`^(Chassis \d|Non-Chassis Nodes|Hostname:|Xsigo|ibwarn:|src/)`)
)

// ParseTopology reads the output of ibnetdiscover, with or without --grouping
// and --full, or a topology file of ibsim that gives GUIDs.
func ParseTopology(r io.Reader) (*Topology, error) {
	p := topologyParser{topology: &Topology{byID: map[string]*savedNode{}}}
	if err := eachLine(r, p.parseLine); err != nil {
		return nil, err
	}
	if len(p.topology.nodes) == 0 {
		return nil, errors.New("it lists no nodes; save the output of ibnetdiscover, run without options")
	}
	return p.topology, nil
}

// topologyParser holds the record being read, and the values given for the next.
type topologyParser struct {
	topology *Topology
	current  *savedNode
	next     Node
	// nextPortGUID is that of a switch's port 0.
	nextPortGUID uint64
}

func (p *topologyParser) parseLine(line string) error {
	if line == "" || line[0] == '#' || groupTitle.MatchString(line) {
		return nil
	}
	if m := portLine.FindStringSubmatch(line); m != nil {
		return p.parsePort(m[1], m[2], m[3], m[4], m[5])
	}
	if m := valueLine.FindStringSubmatch(line); m != nil {
		return p.parseValue(m[1], m[2], m[3])
	}
	if m := nodeLine.FindStringSubmatch(line); m != nil {
		return p.parseNode(m[1], m[2], m[3], m[4])
	}
	return fmt.Errorf("%.60q is not a line that ibnetdiscover prints when run without options", line)
}

func (p *topologyParser) parseValue(name, text, portGUID string) error {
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

func (p *topologyParser) parseNode(kind, ports, id, comment string) error {
	n := &savedNode{Node: p.next, id: id}
	n.Type = map[string]NodeType{"Switch": Switch, "Ca": CA, "Hca": CA, "Rt": Router}[kind]
	var err error
	if n.NumPorts, err = parsePortNumber(ports); err != nil {
		return err
	}
	if m := guidInID.FindStringSubmatch(id); m == nil {
		n.Description = id
	} else if n.GUID == 0 {
		n.GUID, _ = strconv.ParseUint(m[1], 16, 64) // the pattern allows nothing else
	}
	if n.GUID == 0 {
		return fmt.Errorf("node %.64q has no GUID; put a caguid= or switchguid= line before it", id)
	}
	if p.topology.byID[id] != nil {
		return fmt.Errorf("node %.64q is listed twice", id)
	}
	// A description may itself hold quotes.
	if first, last := strings.Index(comment, `"`), strings.LastIndex(comment, `"`); first < last {
		n.Description, comment = comment[first+1:last], comment[last+1:]
	}
	if n.Type == Switch {
		n.EnhancedPort0 = strings.Contains(comment, "enhanced")
		own := savedPort{Port: Port{GUID: p.nextPortGUID}}
		own.readLID(comment)
		n.ports = append(n.ports, own)
	}
	p.topology.nodes, p.topology.byID[id] = append(p.topology.nodes, n), n
	p.current, p.next, p.nextPortGUID = n, Node{}, 0
	return nil
}

func (p *topologyParser) parsePort(number, guid, peerID, peerPort, comment string) error {
	n := p.current
	if n == nil {
		return errors.New("a port is listed before any Switch, Ca or Rt line")
	}
	port := savedPort{peerID: peerID}
	var err error
	if port.number, err = parsePortNumber(number); err != nil {
		return err
	}
	if port.peerPort, err = parsePortNumber(peerPort); err != nil {
		return err
	}
	if port.number > n.NumPorts {
		return fmt.Errorf("node %.64q has no port %d, only %d", n.id, port.number, n.NumPorts)
	}
	if n.Type != Switch {
		port.GUID, _ = strconv.ParseUint(guid, 16, 64) // it is optional
		own, _, _ := strings.Cut(comment, `"`)
		port.readLID(own)
	}
	if m := linkRate.FindStringSubmatch(comment[strings.LastIndex(comment, `"`)+1:]); m != nil {
		lanes, _ := strconv.ParseUint(m[1], 10, 8) // a rate that makes no sense stays unknown
		port.Lanes, port.Speed = uint8(lanes), Speed(max(slices.Index(speedNames, m[2]), 0))
	}
	n.ports = append(n.ports, port)
	return nil
}

func parsePortNumber(text string) (uint8, error) {
	number, err := strconv.ParseUint(text, 10, 8)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("%.20s is not a port number, which runs from 1 to 255", text)
	}
	return uint8(number), nil
}

func (p *savedPort) readLID(comment string) {
	if m := lidAndLMC.FindStringSubmatch(comment); m != nil {
		lid, _ := strconv.ParseUint(m[1], 10, 16) // too great a number reads as no unicast LID
		lmc, _ := strconv.ParseUint(m[2], 10, 3)
		if isUnicast(uint16(lid)) {
			p.LID, p.LMC = uint16(lid), uint8(lmc)
		}
	}
}

// addTo fills an empty model. Links to nodes that the file lacks are left out.
func (t *Topology) addTo(f *Fabric) {
	for _, saved := range t.nodes {
		if f.byGUID[saved.GUID] != 0 {
			continue
		}
		n := f.addIdentity(&noNode, saved.GUID, saved.Type)
		if n == nil {
			break
		}
		n.NumPorts, n.VendorID, n.DeviceID = saved.NumPorts, saved.VendorID, saved.DeviceID
		n.SystemImageGUID, n.Description, n.EnhancedPort0 = saved.SystemImageGUID, saved.Description, saved.EnhancedPort0
		f.rename(n)
	}
	for _, saved := range t.nodes {
		for _, port := range saved.ports {
			id := PortID{f.byGUID[saved.GUID], port.number}
			if p := f.addPort(f.Node(id.Node), id.Port); p != nil {
				p.Lanes, p.Speed, p.fdr10 = port.Lanes, port.Speed, port.Speed == FDR10
			}
			f.setPortGUID(id, port.GUID)
			f.setLID(id, port.LID, port.LMC)
			if peer := t.byID[port.peerID]; peer != nil && port.number != 0 {
				f.connect(id, PortID{f.byGUID[peer.GUID], port.peerPort})
			}
		}
	}
}
