package layers

func (v PortSpace) AppendTo(dst []byte) []byte { return appendHex(dst, uint64(v), 4) }
func (v Class) AppendTo(dst []byte) []byte     { return appendHex(dst, uint64(v), 2) }
func (v Method) AppendTo(dst []byte) []byte    { return appendHex(dst, uint64(v), 2) }
