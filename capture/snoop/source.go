package snoop

import (
	"context"
	"errors"
	"io"

	"github.com/madcap-ib/madcap/capture"
	"github.com/madcap-ib/madcap/internal/capmeta"
	"github.com/madcap-ib/madcap/internal/ibwire"
	"github.com/madcap-ib/madcap/pcapng"
)

// Source is a [capture.Source] that registers an agent for the length of a
// capture. Each port becomes an interface, with a second one for its events, and
// each MAD is put inside rebuilt InfiniBand headers. The agent's messages go to
// the sink's Warn unless Notify is set.
type Source struct {
	Config
}

// Capture implements [capture.Source].
func (s Source) Capture(ctx context.Context, sink capture.Sink) error {
	if s.Notify == nil {
		s.Notify = sink.Warn
	}
	agent, err := Register(&s.Config)
	if err != nil {
		return err
	}
	out := newPacketWriter(sink)
	for _, port := range agent.Ports() {
		out.interfaceOf(port, false)
	}
	sink.Ready()
	// Close reports the error, and waits if this is still under way.
	defer context.AfterFunc(ctx, func() { _ = agent.Unregister() })()
	return errors.Join(drain(context.WithoutCancel(ctx), agent, out), agent.Close())
}

// drain copies MADs until the agent is unregistered. It waits for a slow sink,
// because the ring is one more buffer and counts what it loses.
func drain(ctx context.Context, agent *Agent, out *packetWriter) error {
	var m MAD
	var swept uint64
	for {
		err := agent.Receive(ctx, &m)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		if !ended {
			out.write(&m)
		}
		// Losses that no MAD of the same port follows would otherwise go untold.
		if agent.ring.AvailableBytes() == 0 {
			if total := agent.Drops(); total != swept {
				swept = total
				if err := reportDrops(agent, out); err != nil {
					return err
				}
			}
		}
		if ended {
			return nil
		}
	}
}

func reportDrops(agent *Agent, out *packetWriter) error {
	return agent.follower.maps.eachPortDrops(func(id portID, total uint64) {
		if count := agent.newDrops(id, total); count > 0 {
			out.sink.Dropped(out.interfaceOf(&agent.follower.port(id).Port, false), count)
		}
	})
}

// packetWriter turns MADs into packets, and ports into interfaces.
type packetWriter struct {
	sink capture.Sink
	host string
	// A port that comes back unchanged after a driver restart keeps its interface.
	byPort        map[portStream]int
	byDescription map[string]int

	packet    pcapng.Packet
	buffer    []byte
	notes     capmeta.Notes
	commenter capmeta.Commenter
}

// portStream is the packets or the events of a port.
type portStream struct {
	port   *Port
	events bool
}

func newPacketWriter(sink capture.Sink) *packetWriter {
	return &packetWriter{sink: sink, host: capmeta.Hostname(), byPort: map[portStream]int{}, byDescription: map[string]int{}}
}

func (w *packetWriter) interfaceOf(port *Port, events bool) int {
	if index, ok := w.byPort[portStream{port, events}]; ok {
		return index
	}
	described := capmeta.Interface{
		LinkType: pcapng.LinkTypeERF, Source: capmeta.SourceSnoop, Rebuilt: true, Events: events,
		Host: w.host, Device: port.Device, Port: port.Number, PortGUID: port.GUID, LinkLayer: port.LinkLayer,
		Mode: port.Coverage.mode(), Missing: port.Coverage.Missing,
	}.Pcapng()
	index, ok := w.byDescription[described.Description]
	if !ok {
		index = w.sink.AddInterface(described)
		w.byDescription[described.Description] = index
	}
	w.byPort[portStream{port, events}] = index
	return index
}

func (w *packetWriter) write(m *MAD) {
	w.notes = capmeta.Notes{
		PID: uint32(m.PID), Comm: append(w.notes.Comm[:0], m.Comm...), Retry: uint32(m.Retry),
		Local: m.Local, Invalid: m.Invalid, Errno: uint32(m.Errno), WCStatus: uint32(m.WCStatus),
	}
	direction := pcapng.DirectionOut
	switch m.Kind {
	case Received:
		direction = pcapng.DirectionIn
	case TimedOut:
		w.notes.Event = capmeta.EventTimeout
	case SendFailed:
		w.notes.Event = capmeta.EventSendError
	case Sent:
	}
	isEvent, drops := w.notes.Event != capmeta.EventNone, m.Drops
	if isEvent && drops > 0 {
		w.sink.Dropped(w.interfaceOf(m.Port, false), drops)
		drops = 0
	}

	address, timestamp := ibwire.Address(m.Address), m.Time.UnixNano()
	w.buffer = ibwire.AppendMAD(w.buffer[:0], timestamp, &address, m.Data)
	w.packet = pcapng.Packet{
		Timestamp: timestamp, Interface: w.interfaceOf(m.Port, isEvent), Direction: direction, Drops: drops,
		Data: w.buffer, Length: len(w.buffer), Comments: w.commenter.Comments(&w.notes),
	}
	if len(m.Data) < max(m.Length, ibwire.MADSize) {
		// Padding would pass for what the MAD held.
		address.CutMAD(&w.packet, len(m.Data), m.Length)
	}
	w.sink.Put(&w.packet)
}
