package field

import "github.com/madcap-ib/madcap/decode/layers"

// Class describes how the 256 bytes of a management class's MADs divide up.
type Class struct {
	// Headers starts with the common header. A directed-route SMP's paths come
	// last, after the data.
	Headers []Part
	// DataOffset and DataSize place the attribute, in bytes.
	DataOffset, DataSize int
	// RMPP says that an RMPP header follows the common one.
	RMPP bool
	// HasOUI says that bytes 37 to 39 name the vendor.
	HasOUI bool
}

// ClassOf describes any class. An unknown one has only the common header.
func ClassOf(class layers.Class) *Class { return classes[class] }

var classes [256]*Class
