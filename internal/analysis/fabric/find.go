package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/sys/hostlist"
	"github.com/madcap-ib/madcap/internal/sys/text"
)

// maxSuggestions is how many names an error offers.
const maxSuggestions = 3

var (
	portSuffix = text.Pattern(`(?i)^(.*\S)(?:\s+port\s+|:|/)(\d{1,3})$`)
	// bracketed is the end of a name that several nodes share.
	bracketed = text.Pattern(`(?i)\((0x[[:xdigit:]]+|lid \d+)\)$`)
	lidText   = text.Pattern(`(?i)^(?:lid[\s:=]*)?(\d{1,5}|0x[[:xdigit:]]{1,4})$`)
	// guidText also takes ibnetdiscover's "S-0002c90300a00010", and a GID's prefix.
	guidText = text.Pattern(`(?i)^(?:0x|[shr]-|fe80::|fe80:0000:0000:0000:)?([[:xdigit:]:]{5,23})$`)
)

// Find returns the one node that a user means by a name in any letter case, the
// host's name within it, a node or port GUID, a LID, or anything else that madview
// calls a node. Port is zero unless the text says which, as a LID or "leaf01 port
// 5" does. The error names the nearest nodes, or those that fit equally well.
func (f *Fabric) Find(typed string) (PortID, error) {
	found, err := f.FindAll(typed)
	switch {
	case err != nil:
		return PortID{}, err
	case len(found) == 1:
		return found[0], nil
	}
	var names []string
	for _, id := range found[:min(len(found), maxSuggestions)] {
		names = append(names, text.Quoted(f.Label(id.Node)))
	}
	if len(found) > len(names) {
		names = append(names, fmt.Sprintf("%d more", len(found)-len(names)))
	}
	return PortID{}, fmt.Errorf("%s fits %d nodes; say which, by its whole name, GUID or LID: %s", text.Quoted(typed), len(found), strings.Join(names, ", "))
}

// FindAll is Find for a text that may fit several nodes, such as the name of a
// host with several adapters. It returns at least one, in the order of Nodes.
func (f *Fabric) FindAll(typed string) ([]PortID, error) {
	if found := f.findAll(typed); len(found) > 0 {
		return found, nil
	}
	message := "no node is called " + text.Quoted(typed)
	switch word := strings.TrimSpace(typed); {
	case lidText().MatchString(word):
		message = "no node is known to have LID " + lidText().FindStringSubmatch(word)[1]
	case parseGUID(word) > unicastLIDs && len(word) >= 12:
		message = "no node or port is known to have the GUID " + layers.GUID(parseGUID(word)).String()
	default:
		if nearest := f.nearestNames(word); len(nearest) > 0 {
			message += "; did you mean " + strings.Join(nearest, " or ") + "?"
		}
	}
	return nil, errors.New(message)
}

func (f *Fabric) findAll(typed string) []PortID {
	word := strings.Trim(strings.TrimSpace(typed), `"'“”‘’`)
	word = strings.TrimSuffix(word, DuplicateMark)
	if found := f.findNamed(func(n *Node) bool { return n.Name == typed || n.Name == word }); len(found) > 0 {
		return found
	}
	if found := f.findNodes(word); len(found) > 0 {
		return found
	}
	word, beyond := strings.CutPrefix(word, beyondPrefix)
	m := portSuffix().FindStringSubmatch(word)
	if m == nil {
		return nil
	}
	number, err := strconv.ParseUint(m[2], 10, 8)
	var found []PortID
	for _, id := range f.findNodes(m[1]) {
		if id.Port = uint8(number); beyond {
			id = f.Peer(id)
		}
		if n := f.Node(id.Node); err == nil && n.ID != 0 && (n.NumPorts == 0 || id.Port <= n.NumPorts) {
			found = append(found, id)
		}
	}
	return found
}

// findNodes tries the ways to read a word, from the most exact to the least.
func (f *Fabric) findNodes(word string) []PortID {
	if found := f.findNamed(func(n *Node) bool { return sameWords(n.Name, word) }); len(found) > 0 {
		return found
	}
	if id := f.findByNumber(word); id.Node != 0 {
		return []PortID{id}
	}
	for _, fits := range [...]func(name, word string) bool{sameWords, isHostIn} {
		found := f.findNamed(func(n *Node) bool { return fits(n.GivenName, word) || fits(n.Description, word) || fits(n.Host, word) })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// ParseLID reads a LID as users type it: "17", "0x11" or "LID 17".
func ParseLID(typed string) (uint16, bool) {
	m := lidText().FindStringSubmatch(strings.Trim(typed, ` "'“”‘’`))
	if m == nil {
		return 0, false
	}
	digits, base := strings.ToLower(m[1]), 10
	if strings.HasPrefix(digits, "0x") {
		digits, base = digits[2:], 16
	}
	lid, _ := strconv.ParseUint(digits, base, 16) // too great a number reads as no unicast LID
	return uint16(lid), true
}

// findByNumber reads a LID, GUID or address, also at the end of a shared name.
func (f *Fabric) findByNumber(word string) PortID {
	if m := bracketed().FindStringSubmatch(word); m != nil {
		word = m[1]
	}
	if lid, ok := ParseLID(word); ok {
		return cmp.Or(f.ByLID(lid), f.ByGUID(uint64(lid)))
	}
	if address, err := netip.ParseAddr(word); err == nil && f.byAddress[address.As16()] != 0 {
		return PortID{Node: f.Resolve(f.byAddress[address.As16()])}
	}
	return f.ByGUID(parseGUID(word))
}

// parseGUID returns zero for what is no GUID.
func parseGUID(word string) uint64 {
	m := guidText().FindStringSubmatch(word)
	if m == nil {
		return 0
	}
	groups := strings.Split(m[1], ":")
	if len(groups) == 4 { // as in a GID, which leaves out leading zeros
		for i, group := range groups {
			groups[i] = strings.Repeat("0", max(4-len(group), 0)) + group
		}
	}
	guid, err := strconv.ParseUint(strings.Join(groups, ""), 16, 64)
	if err != nil {
		return 0
	}
	return guid
}

func (f *Fabric) findNamed(fits func(*Node) bool) []PortID {
	var nodes []*Node
	for _, n := range f.nodes {
		if n != nil && n.Name != "" && fits(n) {
			nodes = append(nodes, n)
		}
	}
	// A name means the adapter that is there, and not one that it has replaced.
	for _, isLesser := range [...]func(*Node) bool{func(n *Node) bool { return n.Duplicate }, f.wasReplaced} {
		if slices.ContainsFunc(nodes, func(n *Node) bool { return !isLesser(n) }) {
			nodes = slices.DeleteFunc(nodes, isLesser)
		}
	}
	slices.SortFunc(nodes, compareNodes)
	found := make([]PortID, len(nodes))
	for i, n := range nodes {
		found[i].Node = n.ID
	}
	return found
}

// wasReplaced reports whether other nodes have taken all the cables that a node had.
func (f *Fabric) wasReplaced(n *Node) bool {
	replaced := false
	for number := 1; number < len(n.Ports); number++ {
		if peer := n.Ports[number].Peer; peer.Port != 0 {
			if replaced = f.Peer(peer).Node != n.ID; !replaced {
				break
			}
		}
	}
	return replaced
}

// sameWords compares a name, raw or as it is printed, without regard to letter case.
func sameWords(name, word string) bool {
	name = strings.TrimSpace(name)
	return name != "" && (strings.EqualFold(name, word) || strings.Contains(word, `\`) && strings.EqualFold(text.Terminal(name), word))
}

// isHostIn reports whether word is the host or switch in a name, with or without its domain.
func isHostIn(name, word string) bool {
	host := hostlist.Host(name)
	return sameWords(host, word) || sameWords(hostlist.Short(host), word) || sameWords(host, hostlist.Short(word))
}

// nearestNames returns, quoted, the few names that word is a slip for or a part of.
func (f *Fabric) nearestNames(word string) []string {
	word = strings.ToLower(word)
	limit := min(len(word)/4+1, 4)
	distances := map[string]int{}
	for _, n := range f.nodes {
		if n == nil || n.Name == "" {
			continue
		}
		candidate := hostlist.Host(n.Name)
		if strings.Contains(word, " ") {
			candidate = cmp.Or(n.GivenName, n.Name)
		}
		if d := text.Distance(word, strings.ToLower(candidate)); d <= limit {
			distances[candidate] = d
		} else if len(word) > 2 && strings.Contains(strings.ToLower(n.Name), word) {
			distances[n.Name] = limit + 1
		}
	}
	names := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), hostlist.Compare(a, b))
	})
	var nearest []string
	for _, name := range names[:min(len(names), maxSuggestions)] {
		if distances[name] == distances[names[0]] {
			nearest = append(nearest, text.Quoted(name))
		}
	}
	return nearest
}
