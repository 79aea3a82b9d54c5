package dissect

import (
	"slices"
	"strings"

	"github.com/madcap-ib/madcap/internal/sys/text"
)

// recentName is a node's name that has been written lately.
type recentName struct {
	name string
	// plain has the name if it fits and is ASCII that no output escapes, and else length
	// is zero. Copying all of it is faster than copying less.
	plain  [47]byte
	length uint8
}

// name returns what is remembered of a node's name. It is good until the next call.
func (r *recentTexts) name(node NodeID, name string) *recentName {
	n := &r.names[node%NodeID(len(r.names))]
	if n.name != name {
		n.init(name)
	}
	return n
}

func (n *recentName) init(name string) {
	isSpecial := func(c rune) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }
	if n.name, n.length = name, 0; len(name) <= len(n.plain) && !strings.ContainsFunc(name, isSpecial) {
		n.length = uint8(copy(n.plain[:], name))
	}
}

func (n *recentName) isPlain() bool { return n.length > 0 }

func (n *recentName) appendPlain(dst []byte) []byte {
	dst = slices.Grow(dst, len(n.plain))
	*(*[len(n.plain)]byte)(dst[len(dst):cap(dst)]) = n.plain
	return dst[:len(dst)+int(n.length)]
}

// appendToTerminal appends the name, fit for a terminal.
func (n *recentName) appendToTerminal(dst []byte) []byte {
	if n.isPlain() {
		return n.appendPlain(dst)
	}
	return text.AppendTerminal(dst, n.name)
}

// appendToJSON appends the name, fit for the inside of a JSON string.
func (n *recentName) appendToJSON(dst []byte) []byte {
	if n.isPlain() {
		return n.appendPlain(dst)
	}
	start := len(dst)
	dst = text.AppendJSON(dst, n.name)
	return append(dst[:start], dst[start+1:len(dst)-1]...)
}
