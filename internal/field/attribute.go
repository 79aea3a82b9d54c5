package field

import "github.com/madcap-ib/madcap/decode/layers"

// Attribute is one attribute ID of one class.
type Attribute struct {
	// Class is ClassSMP for both routings.
	Class layers.Class
	// OUI is zero outside classes 0x30 to 0x4f.
	OUI  layers.OUI
	ID   layers.AttributeID
	Name string
	// Layouts is empty when only the name is known, and has two entries when the
	// attribute has variants.
	Layouts []*Layout
}

// Attributes returns every known attribute, ordered by class and ID.
func Attributes() []*Attribute { return attributes }

// AttributeOf returns nil for an unknown attribute. It ignores oui in classes
// that have none.
func AttributeOf(class layers.Class, oui layers.OUI, id layers.AttributeID) *Attribute {
	return nil
}

// Layout returns the layout of data, or nil if none is known; a may be nil.
// Where the data cannot tell variants apart, the first is assumed.
func (a *Attribute) Layout(data []byte) *Layout {
	if a == nil || len(a.Layouts) == 0 {
		return nil
	}
	return a.Layouts[0]
}

// TrapDetails returns the layout of the DataDetails of a whole Notice, or nil
// for a vendor's or unknown trap.
func TrapDetails(notice []byte) *Layout { return nil }

// AppendPrivateData appends the layouts found in the private data of a CM
// message. The service is zero when the connection's request was not seen.
func AppendPrivateData(dst []Part, message layers.AttributeID, service layers.ServiceID, data []byte) []Part {
	return dst
}
