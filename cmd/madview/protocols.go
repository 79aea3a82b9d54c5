package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/sys/text"
)

// protocolNames are the words for protocols that --decode-as lists.
var protocolNames = map[string]layers.Protocol{
	"iser": layers.ProtocolISER, "lnet": layers.ProtocolLNet, "nfs": layers.ProtocolNFS, "none": layers.ProtocolNone,
	"nvme": layers.ProtocolNVMe, "rds": layers.ProtocolRDS, "rds6": layers.ProtocolRDS6, "rtrs": layers.ProtocolRTRS,
	"srp": layers.ProtocolSRP,
}

// otherProtocolNames are those that madview prints, or that Wireshark uses.
var otherProtocolNames = map[string]string{
	"nvme-of": "nvme", "nvmeof": "nvme", "nvme-rdma": "nvme", "rpcordma": "nfs", "rpcrdma": "nfs", "lustre": "lnet", "o2ib": "lnet",
}

// portRule matches Wireshark's forms, such as tcp.port==4421-4423,nvme and
// tcp.port==4421:3,nvme, and the same without the field.
var portRule = text.Pattern(`^(?:(?:cm\.|tcp\.|udp\.)?port==?)?(\d+)(?:([-:])(\d+))?[,=:]([a-z][a-z0-9-]*)$`)

// portProtocols is the value of --decode-as: the protocol on each RDMA-CM port that the user names.
type portProtocols map[uint16]layers.Protocol

func (p *portProtocols) String() string { return "" }
func (p *portProtocols) Type() string   { return "rule" }

func (p *portProtocols) Set(rule string) error {
	parts := portRule().FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(rule), "")))
	if parts == nil {
		return errors.New("write a port or a range of ports and a protocol, as in cm.port==4421,nvme")
	}
	name := parts[4]
	if usual, ok := otherProtocolNames[name]; ok {
		name = usual
	}
	protocol, ok := protocolNames[name]
	if !ok {
		return fmt.Errorf("the protocol must be one of %s", strings.Join(slices.Sorted(maps.Keys(protocolNames)), ", "))
	}
	first, last, err := parsePorts(parts[1], parts[2], parts[3])
	if err != nil {
		return err
	}
	if *p == nil {
		*p = portProtocols{}
	}
	for port := first; port <= last; port++ {
		(*p)[uint16(port)] = protocol
	}
	return nil
}

// parsePorts reads one port, "first-last" or "first:count".
func parsePorts(start, separator, end string) (first, last int, err error) {
	const highest = 65535
	// A number that is too long for an int becomes the greatest one, which is refused too.
	first, _ = strconv.Atoi(start)
	last, _ = strconv.Atoi(end)
	switch separator {
	case "":
		last = first
	case ":":
		last = min(first, highest+1) + min(last, highest+2) - 1
	}
	if last > highest || last < first {
		return 0, 0, errors.New("ports run from 0 to 65535, and a range from low to high")
	}
	return first, last, nil
}
