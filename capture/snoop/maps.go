package snoop

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/cilium/ebpf"
)

//go:embed bpf/snoop.o
var object []byte

func parseObject() (*ebpf.CollectionSpec, error) {
	spec, err := ebpf.LoadCollectionSpecFromReader(bytes.NewReader(object))
	if err != nil {
		return nil, fmt.Errorf("read the embedded eBPF object: %w", err)
	}
	return spec, nil
}

// sharedMaps are the maps that last as long as the agent, while programs come
// and go with the devices. Maps do not pin ib_core.
type sharedMaps struct {
	records   *ebpf.Map
	portDrops *ebpf.Map

	mu         sync.Mutex
	totalDrops *ebpf.Map
	lastDrops  uint64
}

func newSharedMaps(ringSize int) (*sharedMaps, error) {
	spec, err := parseObject()
	if err != nil {
		return nil, err
	}
	spec.Maps["records"].MaxEntries = uint32(ringSize)
	var loaded struct {
		Records    *ebpf.Map `ebpf:"records"`
		PortDrops  *ebpf.Map `ebpf:"port_drops"`
		TotalDrops *ebpf.Map `ebpf:"total_drops"`
	}
	err = spec.LoadAndAssign(&loaded, nil)
	if errors.Is(err, os.ErrPermission) && raiseMemoryLockLimit() {
		err = spec.LoadAndAssign(&loaded, nil)
	}
	if err != nil {
		return nil, explainLoadError(err)
	}
	return &sharedMaps{records: loaded.Records, portDrops: loaded.PortDrops, totalDrops: loaded.TotalDrops}, nil
}

func (m *sharedMaps) byName() map[string]*ebpf.Map {
	return map[string]*ebpf.Map{"records": m.records, "port_drops": m.portDrops, "total_drops": m.totalDrops}
}

// drops returns the total of lost records, which stays readable after close.
func (m *sharedMaps) drops() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	var total uint64
	if m.totalDrops.Lookup(uint32(0), &total) == nil {
		m.lastDrops = total
	}
	return m.lastDrops
}

// eachPortDrops calls visit with the total of every port that has lost records.
func (m *sharedMaps) eachPortDrops(visit func(id portID, total uint64)) error {
	var id portID
	var total uint64
	entries := m.portDrops.Iterate()
	for entries.Next(&id, &total) {
		visit(id, total)
	}
	return entries.Err()
}

func (m *sharedMaps) close() error {
	m.drops()
	m.mu.Lock()
	defer m.mu.Unlock()
	return errors.Join(m.records.Close(), m.portDrops.Close(), m.totalDrops.Close())
}
