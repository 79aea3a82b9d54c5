package ibsim

import (
	"fmt"
	"time"

	"github.com/madcap-ib/madcap/capture"
	"github.com/madcap-ib/madcap/internal/capmeta"
	"github.com/madcap-ib/madcap/internal/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// deviceName is what the simulator's clients call their adapter.
const deviceName = "ibsim0"

// port is a simulated port that clients attach to. Each of its two interfaces
// is added to the capture when its first record comes.
type port struct {
	capmeta.Interface
	packets, events int
}

const notAdded = -1

// portKey includes the GUID because the console can change a node's.
type portKey struct {
	node string
	guid uint64
}

// recorder turns datagrams into packets for the sink.
type recorder struct {
	sink      capture.Sink
	mode      string
	ports     map[portKey]*port
	commenter capmeta.Commenter
	packet    pcapng.Packet
}

func newRecorder(source Source, sink capture.Sink) recorder {
	mode := "instant-timeouts"
	if source.Timeout > 0 {
		mode = fmt.Sprintf("timeout:%v,retries:%d", source.Timeout, source.Retries)
	}
	return recorder{sink: sink, mode: mode, ports: map[portKey]*port{}}
}

func (r *recorder) portOf(node string, nodeInfo *control) *port {
	number, guid := nodeInfo.clientPort()
	key := portKey{node, guid}
	if r.ports[key] == nil {
		described := capmeta.Interface{
			LinkType: pcapng.LinkTypeERF, Host: node, Device: deviceName, Port: number, PortGUID: guid,
			LinkLayer: capmeta.LinkLayerInfiniBand, Source: capmeta.SourceIbsim, Mode: r.mode, Rebuilt: true,
		}
		r.ports[key] = &port{described, notAdded, notAdded}
	}
	return r.ports[key]
}

func (r *recorder) interfaceOf(p *port, isEvent bool) int {
	if p.packets == notAdded {
		p.packets = r.sink.AddInterface(p.Pcapng())
	}
	if !isEvent {
		return p.packets
	}
	if p.events == notAdded {
		p.events = r.sink.AddInterface(p.ForEvents().Pcapng())
	}
	return p.events
}

func (r *recorder) record(p *port, d *datagram, direction pcapng.Direction, notes *capmeta.Notes) {
	var mad [ibwire.MADSize]byte
	now, address := time.Now().UnixNano(), d.address()
	data := ibwire.AppendMAD(r.packet.Data[:0], now, &address, d.wireMAD(&mad))
	r.packet = pcapng.Packet{
		Timestamp: now, Interface: r.interfaceOf(p, notes.Event != capmeta.EventNone), Data: data, Length: len(data),
		Direction: direction, Comments: r.commenter.Comments(notes),
	}
	r.sink.Offer(&r.packet)
}
