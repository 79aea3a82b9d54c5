package analyze

import (
	"encoding/binary"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/dissect"
)

// The layout of the SA records that describe the fabric. Each starts with a LID.
const (
	recordBodyAt       = 4
	recordPortAt       = 2
	nodeInfoSize       = 40
	smInfoSize         = 21
	linkRecordToPortAt = 3
	linkRecordToLIDAt  = 4
	linkRecordSize     = 6
)

// learnRecords updates the model from the records in an SA response.
func (a *Analyzer) learnRecords(m *message) {
	var size int
	var learn func(*Analyzer, *message, uint16, []byte)
	switch m.attribute {
	case attrNodeRecord:
		size, learn = recordBodyAt+nodeInfoSize+smpDataSize, (*Analyzer).learnNodeRecord
	case attrPortInfoRecord:
		size, learn = recordBodyAt+smpDataSize, (*Analyzer).learnPortInfoRecord
	case attrSMInfoRecord:
		size, learn = recordBodyAt+smInfoSize, (*Analyzer).learnSMInfoRecord
	case attrLinkRecord:
		size, learn = linkRecordSize, (*Analyzer).learnLinkRecord
	default:
		return
	}
	data, stride := m.records()
	for ; m.status == 0 && stride >= size && len(data) >= size; data = data[min(stride, len(data)):] {
		if lid := binary.BigEndian.Uint16(data); isUnicast(lid) {
			learn(a, m, lid, data[:size])
		}
	}
}

// records returns the records that a response holds or completes, and the
// distance from one to the next.
func (m *message) records() (data []byte, stride int) {
	if m.frame.Captured < saDataAt {
		return nil, 0
	}
	data = m.mad[saDataAt:m.frame.Captured]
	if m.method == layers.MethodGetResp && !usesRMPP(m.mad) {
		return data, dissect.MADSize
	}
	stride = 8 * int(binary.BigEndian.Uint16(m.mad[saOffsetAt:]))
	switch {
	case m.frame.Reassembled != nil:
		return m.frame.Reassembled, stride
	case usesRMPP(m.mad) && m.mad[rmppFlagsAt]&(rmppFirst|rmppLast) == rmppFirst|rmppLast:
		length := int64(binary.BigEndian.Uint32(m.mad[rmppLengthAt:])) - (saDataAt - rmppPayloadAt)
		return data[:min(max(length, 0), int64(len(data)))], stride
	}
	return nil, 0
}

func (a *Analyzer) learnNodeRecord(m *message, lid uint16, record []byte) {
	info := readNodeInfo(record[recordBodyAt:])
	if n := a.fabric.addNodeInfo(&route{}, info); n != nil {
		a.fabric.describe(n, record[recordBodyAt+nodeInfoSize:])
		a.answersToLID(m.vantage, PortID{n.ID, info.LocalPortNum}, lid)
	}
}

func (a *Analyzer) learnPortInfoRecord(m *message, lid uint16, record []byte) {
	n, port := a.fabric.Node(a.portAt(m, lid, false).Node), record[recordPortAt]
	if info := readPortInfo(record[recordBodyAt:]); n.NumPorts == 0 || port <= n.NumPorts {
		a.setPortInfo(m.vantage, PortID{n.ID, n.portNumber(port, info.LocalPortNum)}, &info)
	}
}

func (a *Analyzer) learnSMInfoRecord(m *message, lid uint16, record []byte) {
	a.fabric.setSM(a.portAt(m, lid, false), readSMInfo(record[recordBodyAt:]), m.frame.Number)
}

// learnLinkRecord adds only links that are news: the SA may know less than the
// SMPs in the capture have shown.
func (a *Analyzer) learnLinkRecord(m *message, lid uint16, record []byte) {
	f := a.fabric
	from := PortID{f.Resolve(a.portAt(m, lid, false).Node), record[recordPortAt]}
	toLID := binary.BigEndian.Uint16(record[linkRecordToLIDAt:])
	to := PortID{f.Resolve(a.portAt(m, toLID, false).Node), record[linkRecordToPortAt]}
	isFree := func(id PortID) bool { return id.Node != 0 && id.Port != 0 && f.Port(id).Peer.Node == 0 }
	if isFree(from) && isFree(to) {
		f.connect(from, to)
	}
}
