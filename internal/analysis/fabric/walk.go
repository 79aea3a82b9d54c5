package fabric

import (
	"github.com/madcap-ib/madcap/internal/sys/prefetch"
	"github.com/madcap-ib/madcap/internal/wire/ibwire"
)

// Route is where the model thinks that a request comes from and goes to.
type Route struct {
	Source NodeID
	// Target's port is the one the request enters by, or zero if unknown.
	Target PortID
	// Via is the last port that a directed route leaves by, if it has any hops.
	Via PortID
	// Start is where the directed part begins, and zero for other routes.
	Start NodeID
	// Sender is set if the capture does not name the node that a directed route comes from.
	Sender *Sender
	// ReturnPath packs the ports by which the first 8 hops should be entered.
	ReturnPath uint64
	// HopsHash is the HashHops of a directed route that is complete.
	HopsHash uint64
	// IsSet says that the request is known to be a Set.
	IsSet bool
}

// Sender is a program that sends directed routes from a node which only its
// readings can identify.
type Sender struct {
	Node NodeID
	// configured is the last node whose PortInfo it set.
	configured NodeID
}

// walked is the latest directed route, as far as it led in one version of the model.
// A sweep's next route mostly differs in its last hop at most, and walking the
// model misses the processor's cache.
type walked struct {
	version uint64
	start   NodeID
	hops    []Hop
	// hashes holds the HashHops of hops up to each.
	hashes [ibwire.MaxHops]uint64
	// returnPath is as in Route, but may have further ports.
	returnPath uint64
}

// Walk follows a directed route of at most ibwire.MaxHops from r.Start, fills in where it leads, and appends
// its hops unless hops is nil.
func (f *Fabric) Walk(r *Route, path []byte, hops *[]Hop) RouteEnd {
	w := &f.walked
	if w.start != r.Start || w.version != f.version {
		w.start, w.version, w.hops = r.Start, f.version, w.hops[:0]
	}
	known := w.hops[:min(len(w.hops), len(path))]
	for i := range known {
		if known[i].From.Port != path[i] {
			known = known[:i]
			break
		}
	}
	end := RouteComplete
	switch {
	case len(path) == 0:
		if r.Target.Node = f.Resolve(r.Start); r.Target.Node == 0 {
			return RouteUnknown
		}
		return RouteComplete
	case len(known) < len(path):
		w.hops = known
		end = f.walkOn(path)
		known = w.hops
	}
	if end == RouteComplete {
		last := &known[len(known)-1]
		r.Target, r.Via, r.ReturnPath = last.To, last.From, w.returnPath&firstPorts(len(known))
		r.HopsHash = w.hashes[len(known)-1]
	}
	if hops != nil {
		*hops = append(*hops, known...)
	}
	return end
}

// firstPorts returns the bits of a ReturnPath that belong to so many hops.
func firstPorts(hops int) uint64 { return 1<<(8*uint(hops)) - 1 }

// walkOn adds the rest of a directed route to f.walked. Where the model has no
// neighbour it adds a nameless one, for a later NodeInfo to identify.
func (f *Fabric) walkOn(path []byte) RouteEnd {
	w := &f.walked
	from, hash := w.start, uint64(0)
	if last := len(w.hops) - 1; last >= 0 {
		from, hash = w.hops[last].To.Node, w.hashes[last]
	}
	if f.Resolve(from) == 0 {
		return RouteUnknown
	}
	w.returnPath &= firstPorts(len(w.hops))
	for i := len(w.hops); i < len(path); i++ {
		n, out := f.Node(from), path[i]
		if out == 0 || n.NumPorts != 0 && out > n.NumPorts || i > 0 && n.Type != Switch && n.Type != 0 {
			return RouteBroken
		}
		var at PortID
		via := PortID{n.ID, out}
		if int(out) < len(n.Ports) && n.Ports[out].Peer.Node != 0 {
			at = n.Ports[out].Peer
		} else if at = f.addNeighbour(via); at.Node == 0 {
			return RouteUnknown
		}
		if at.Node = f.Resolve(at.Node); i == len(path)-1 {
			f.Expect(at)
			f.expectNeighbours(n, int(out)+1)
		}
		from = at.Node
		w.returnPath |= uint64(at.Port) << (8 * uint(i))
		w.hops = append(w.hops, Hop{})
		hash = hashHop(hash, via, at)
		w.hops[i].From, w.hops[i].To, w.hashes[i] = via, at, hash
	}
	return RouteComplete
}

// Expect says that a port is about to be read, which is then faster.
func (f *Fabric) Expect(id PortID) { prefetch.Start(f.Port(id)) }

// expectNeighbours is Expect for the next two routes of a sweep, which goes through a
// switch's ports in order. Each step loads what the next needs to find its own.
func (f *Fabric) expectNeighbours(n *Node, port int) {
	if port+1 < len(n.Ports) {
		prefetch.Start(&n.Ports[port+1])
	}
	if port < len(n.Ports) {
		prefetch.Start(f.Node(n.Ports[port].Peer.Node))
	}
}

// HashHops returns a number that is equal for equal lists of hops, and zero for none.
func HashHops(hops []Hop) (hash uint64) {
	for _, h := range hops {
		hash = hashHop(hash, h.From, h.To)
	}
	return hash
}

func hashHop(hash uint64, from, to PortID) uint64 {
	hash = (hash ^ uint64(from.Node)<<40 ^ uint64(from.Port)<<32 ^ uint64(to.Node)<<8 ^ uint64(to.Port)) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

// Retrace checks a directed route against the return path of its response,
// which gives the port by which each node was entered, and fills in the ports
// that were unknown. It returns the number of hops that agree with the model.
func (f *Fabric) Retrace(start NodeID, path, returnPath []byte) int {
	id := start
	for i, out := range path {
		n := f.Node(id)
		if i > 0 && n.Type == 0 && n.ID != 0 {
			n.Type = Switch
		}
		via := PortID{n.ID, out}
		peer, in := f.Peer(via), returnPath[i]
		if peer.Node == 0 || !samePort(peer.Port, in) {
			return i
		}
		if peer.Port == 0 && in != 0 && !f.enterBy(via, PortID{peer.Node, in}) {
			return i
		}
		id = peer.Node
	}
	return len(path)
}

// enterBy numbers the far end of a link, unless that port has another peer.
func (f *Fabric) enterBy(via, far PortID) bool {
	if other := f.Peer(far); other.Node != 0 && (!samePort(other.Port, via.Port) || !f.unify(other.Node, via.Node)) {
		return false
	}
	if f.addPort(f.Node(far.Node), far.Port) == nil || f.addPort(f.Node(via.Node), via.Port) == nil {
		return false
	}
	f.Port(via).Peer, f.Port(far).Peer = far, via
	f.version++
	return true
}
