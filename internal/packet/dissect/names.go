package dissect

import "github.com/madcap-ib/madcap/internal/sys/text"

// recentName is a node's name that has been written lately.
type recentName struct {
	name string
	// plain has the name if that is ASCII which no output escapes.
	plain shortText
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
	*n = recentName{name: name}
	if text.IsPlain(name) {
		n.plain = newShortText(name)
	}
}

func (n *recentName) isPlain() bool { return n.plain.length() > 0 }

// appendToTerminal appends the name, fit for a terminal.
func (n *recentName) appendToTerminal(dst []byte) []byte {
	if n.isPlain() {
		return n.plain.appendTo(dst)
	}
	return text.AppendTerminal(dst, n.name)
}

// appendToJSON appends the name, fit for the inside of a JSON string.
func (n *recentName) appendToJSON(dst []byte) []byte {
	if n.isPlain() {
		return n.plain.appendTo(dst)
	}
	start := len(dst)
	dst = text.AppendJSON(dst, n.name)
	return append(dst[:start], dst[start+1:len(dst)-1]...)
}
