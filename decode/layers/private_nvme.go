package layers

// NVMeRequest is the private data with which an NVMe-oF host opens a queue.
//
//mad:layout nvme 32
type NVMeRequest struct {
	BaseLayer
	RecordFormat         uint16 `bits:"0+16" is:"le"`
	QueueID              uint16 `bits:"16+16" is:"le"` // 0 is the admin queue.
	HostReceiveQueueSize uint16 `bits:"32+16" is:"le"`
	HostSendQueueSize    uint16 `bits:"48+16" is:"le"` // One less than the size.
	ControllerID         uint16 `bits:"64+16" is:"le"`
}

// isNVMeRequest finds a request on any port, by record format 0 and by Linux's
// habit of giving one queue size twice.
func isNVMeRequest(data []byte) bool {
	if len(data) < 32 || littleEndian.Uint16(data) != 0 || [22]byte(data[10:]) != [22]byte{} {
		return false
	}
	receive, send := littleEndian.Uint16(data[4:]), littleEndian.Uint16(data[6:])
	return send != 0 && int(receive) == int(send)+1
}

// NVMeReply is the private data with which an NVMe-oF target accepts a queue.
//
//mad:layout nvme 32
type NVMeReply struct {
	BaseLayer
	RecordFormat               uint16 `bits:"0+16" is:"le"`
	ControllerReceiveQueueSize uint16 `bits:"16+16" is:"le"`
}

// NVMeReject is the private data with which an NVMe-oF target refuses a queue.
//
//mad:layout nvme 4
type NVMeReject struct {
	BaseLayer
	RecordFormat uint16     `bits:"0+16" is:"le"`
	Status       NVMeStatus `bits:"16+16" is:"le"`
}

// NVMeStatus says why an NVMe-oF target refused a queue.
//
//mad:enum
type NVMeStatus uint16

const (
	_ NVMeStatus = 1 // invalid private data length
	_ NVMeStatus = 2 // invalid record format
	_ NVMeStatus = 3 // invalid queue ID
	_ NVMeStatus = 4 // invalid host send queue size
	_ NVMeStatus = 5 // invalid host receive queue size
	_ NVMeStatus = 6 // no resources
	_ NVMeStatus = 7 // invalid IRD
	_ NVMeStatus = 8 // invalid ORD
	_ NVMeStatus = 9 // invalid controller ID
)
