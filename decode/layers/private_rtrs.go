package layers

import "strconv"

// rtrsMagic is 0x1bbd, little-endian.
const rtrsMagic = "\xbd\x1b"

// RTRSRequest is the private data with which an RTRS client, such as RNBD,
// opens one connection of a path.
//
//mad:layout rtrs 56
type RTRSRequest struct {
	BaseLayer
	Magic           uint16   `bits:"16+16" is:"le,hex"`
	Version         uint16   `bits:"32+16" is:"le,hex"` // The major version is the high byte.
	ConnectionID    uint16   `bits:"48+16" is:"le"`
	ConnectionCount uint16   `bits:"64+16" is:"le"`
	ReconnectCount  uint16   `bits:"80+16" is:"le"`
	SessionUUID     [16]byte `bits:"96+128"`
	PathsUUID       [16]byte `bits:"224+128"`
	FirstConnection bool     `bits:"359+1"`
}

// RTRSResponse is the private data with which an RTRS server accepts or rejects.
//
//mad:layout rtrs 56
type RTRSResponse struct {
	BaseLayer
	Magic         uint16    `bits:"0+16" is:"le,hex"`
	Version       uint16    `bits:"16+16" is:"le,hex"` // The major version is the high byte.
	Errno         RTRSErrno `bits:"32+16" is:"le"`     // Zero, or why the server rejects.
	QueueDepth    uint16    `bits:"48+16" is:"le"`
	MaxIOSize     uint32    `bits:"64+32" is:"le"`
	MaxHeaderSize uint32    `bits:"96+32" is:"le"`
	Flags         uint32    `bits:"128+32" is:"le,hex"`
}

// RTRSErrno is a Linux error number, negated as the kernel returns it.
type RTRSErrno int16

// errnoNames does not use package syscall, whose numbers are the reader's own system's.
var errnoNames = map[RTRSErrno]string{
	0: "success", -1: "EPERM", -2: "ENOENT", -5: "EIO", -6: "ENXIO", -11: "EAGAIN",
	-12: "ENOMEM", -13: "EACCES", -16: "EBUSY", -17: "EEXIST", -19: "ENODEV", -22: "EINVAL",
	-28: "ENOSPC", -71: "EPROTO", -93: "EPROTONOSUPPORT", -95: "EOPNOTSUPP",
	-103: "ECONNABORTED", -104: "ECONNRESET", -110: "ETIMEDOUT", -111: "ECONNREFUSED",
}

// AppendTo appends the error's name, or its number if that is unknown.
func (e RTRSErrno) AppendTo(dst []byte) []byte {
	if name, ok := errnoNames[e]; ok {
		return append(dst, name...)
	}
	return strconv.AppendInt(dst, int64(e), 10)
}

// String returns the text of AppendTo.
func (e RTRSErrno) String() string { return string(e.AppendTo(nil)) }
