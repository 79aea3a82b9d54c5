package field

var (
	layouts    []*Layout
	attributes []*Attribute
)
