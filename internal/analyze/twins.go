package analyze

import "cmp"

// maxTwins bounds the nodes that are told apart although they share a GUID.
const maxTwins = 16

// twinFor returns the node with n's GUID that is, or can be, behind via.
func (f *Fabric) twinFor(n *Node, via PortID, in uint8) *Node {
	spare, count := n, 1
	for twin := f.Node(n.twin); twin != n && twin.ID != 0; twin, count = f.Node(twin.twin), count+1 {
		port := f.Port(PortID{twin.ID, in})
		if f.ResolvePort(port.Peer) == via {
			return twin
		}
		if port.LinkDown || port.Peer.Node == 0 {
			spare = twin
		}
	}
	if spare != n || count == maxTwins {
		return spare
	}
	twin := f.addNode()
	if twin == nil {
		return n
	}
	twin.GUID, twin.Type, twin.NumPorts, twin.Duplicate, twin.mayHaveMoved = n.GUID, n.Type, n.NumPorts, true, true
	twin.twin, n.twin = cmp.Or(n.twin, n.ID), twin.ID
	f.rename(twin)
	return twin
}

// settleTwin takes a twin that has just answered for its original after all, if
// the original has kept silent for a whole round or has lost its link.
func (f *Fabric) settleTwin(twin *Node, in uint8, answersAgain bool) {
	original := f.Node(f.byGUID[twin.GUID])
	link, linked := f.LinkAt(PortID{original.ID, in})
	alike := twin.Description == "" || twin.Description == original.Description
	if alike && (twin.mayHaveMoved && answersAgain || !linked || link.Down) {
		f.foldTwin(original, twin, in)
	}
}

// foldTwin concludes that a twin is a port of its original on a moved cable.
func (f *Fabric) foldTwin(n, twin *Node, number uint8) {
	port, moved := f.addPort(n, number), *f.Port(PortID{twin.ID, number})
	if port == nil {
		return
	}
	before := n
	for before.twin != twin.ID {
		before = f.Node(before.twin)
	}
	if before.twin = twin.twin; n.twin == n.ID {
		n.twin = 0
	}
	f.retire(twin, n)
	port.Peer, port.LinkDown = moved.Peer, false
	if moved.State != 0 {
		port.State, port.PhysicalState, port.Lanes, port.Speed = moved.State, moved.PhysicalState, moved.Lanes, moved.Speed
		f.setLID(PortID{n.ID, number}, moved.LID, moved.LMC)
	}
}
