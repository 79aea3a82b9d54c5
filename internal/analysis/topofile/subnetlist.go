package topofile

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/madcap-ib/madcap/internal/analysis/fabric"
	"github.com/madcap-ib/madcap/internal/sys/text"
)

const subnetListEnd = `\{ (SW|CA|Rt)(?:-SM)? Ports:([[:xdigit:]]{2}) SystemGUID:([[:xdigit:]]{16}) NodeGUID:([[:xdigit:]]{16}) ` +
	`PortGUID:([[:xdigit:]]{16}) VenID:([[:xdigit:]]{1,8}) DevID:([[:xdigit:]]{4})[[:xdigit:]]* Rev:[[:xdigit:]]+ ` +
	`\{(.*)\} LID:([[:xdigit:]]{4}) PN:([[:xdigit:]]{2}) \}`

var subnetListLine = text.Pattern(`^` + subnetListEnd + ` ` + subnetListEnd + ` PHY=(\S+?)x? LOG=(\S+) SPD=(\S+)`)

// subnetList parses opensm-subnet.lst.
type subnetList struct{ cableList }

func (p *subnetList) parseLine(line string) (bool, error) {
	m := subnetListLine().FindStringSubmatch(line)
	switch {
	case m == nil:
		return false, nil
	case m[22] == "DWN":
		return true, nil
	}
	near, nearErr := parseSubnetListEnd(m[1:11])
	far, farErr := parseSubnetListEnd(m[11:21])
	return true, cmp.Or(nearErr, farErr, p.add(&cable{near: near, far: far, lanes: parseLanes(m[21]), speed: parseGbps(m[23])}))
}

func parseSubnetListEnd(words []string) (cableEnd, error) {
	hex := func(i int) uint64 {
		value, _ := strconv.ParseUint(words[i], 16, 64) // the pattern allows nothing else
		return value
	}
	e, err := parseEnd(words[4], words[8], words[9], 16)
	e.node = fabric.ListedNode{
		Type: parseNodeType(words[0]), NumPorts: uint8(hex(1)), SystemImageGUID: hex(2), GUID: hex(3),
		VendorID: uint32(hex(5)), DeviceID: uint16(hex(6)), Description: strings.Clone(words[7]),
	}
	return e, err
}
