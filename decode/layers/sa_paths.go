package layers

import "github.com/google/gopacket"

// Selector says how a query's MTU, rate or lifetime is to be compared.
//
//mad:enum
type Selector uint8

// The selectors. SelectorBest asks for the largest MTU or rate, or the shortest lifetime.
const (
	SelectorGreaterThan Selector = 0 // GreaterThan
	SelectorLessThan    Selector = 1 // LessThan
	SelectorExactly     Selector = 2 // Exactly
	SelectorBest        Selector = 3 // Best
)

// PathRecord says how to get from one port to another.
//
//mad:layout pathrecord 64
//mad:attribute 0x0035 SA
//mad:wireshark pathrecord
type PathRecord struct {
	BaseLayer
	ServiceID              ServiceID `bits:"0+64" mask:"0-1" ws:"-"`
	DGID                   GID       `bits:"64+128" mask:"2"`
	SGID                   GID       `bits:"192+128" mask:"3"`
	DLID                   LID       `bits:"320+16" mask:"4"`
	SLID                   LID       `bits:"336+16" mask:"5"`
	RawTraffic             bool      `bits:"352+1" mask:"6"`
	FlowLabel              uint32    `bits:"356+20" mask:"8" is:"hex"`
	HopLimit               uint8     `bits:"376+8" mask:"9"`
	TClass                 uint8     `bits:"384+8" mask:"10" name:"tclass"`
	Reversible             bool      `bits:"392+1" mask:"11"`
	NumbPath               uint8     `bits:"393+7" mask:"12"` // The most paths that a query wants.
	PKey                   uint16    `bits:"400+16" mask:"13" is:"hex" ws:"p_key"`
	QoSClass               uint16    `bits:"416+12" mask:"14" ws:"-"`
	SL                     uint8     `bits:"428+4" mask:"15"`
	MTUSelector            Selector  `bits:"432+2" mask:"16"`
	MTU                    MTU       `bits:"434+6" mask:"17"`
	RateSelector           Selector  `bits:"440+2" mask:"18"`
	Rate                   Rate      `bits:"442+6" mask:"19"`
	PacketLifeTimeSelector Selector  `bits:"448+2" mask:"20"`
	PacketLifeTime         Timeout   `bits:"450+6" mask:"21"`
	Preference             uint8     `bits:"456+8" mask:"22"`
}

// JoinState is the set of ways in which a port belongs to a multicast group.
//
//mad:flags
type JoinState uint8

// The kinds of membership.
const (
	JoinFullMember         JoinState = 1 // FullMember
	JoinNonMember          JoinState = 2 // NonMember
	JoinSendOnlyNonMember  JoinState = 4 // SendOnlyNonMember
	JoinSendOnlyFullMember JoinState = 8 // SendOnlyFullMember
)

// Scope says how far a multicast group reaches.
//
//mad:enum
type Scope uint8

// The multicast scopes.
const (
	ScopeLinkLocal         Scope = 0x2 // LinkLocal
	ScopeSiteLocal         Scope = 0x5 // SiteLocal
	ScopeOrganizationLocal Scope = 0x8 // OrganizationLocal
	ScopeGlobal            Scope = 0xe // Global
)

// MCMemberRecord is a port's membership of a multicast group. A Set joins or
// creates the group, and a Delete leaves it.
//
//mad:layout mcmemberrecord 52
//mad:attribute 0x0038 SA
//mad:wireshark mcmemberrecord
type MCMemberRecord struct {
	BaseLayer
	MGID                   GID       `bits:"0+128" mask:"0"`
	PortGID                GID       `bits:"128+128" mask:"1"`
	QKey                   uint32    `bits:"256+32" mask:"2" is:"hex" ws:"q_key"`
	MLID                   LID       `bits:"288+16" mask:"3" is:"hex"`
	MTUSelector            Selector  `bits:"304+2" mask:"4"`
	MTU                    MTU       `bits:"306+6" mask:"5"`
	TClass                 uint8     `bits:"312+8" mask:"6" name:"tclass"`
	PKey                   uint16    `bits:"320+16" mask:"7" is:"hex" ws:"p_key"`
	RateSelector           Selector  `bits:"336+2" mask:"8"`
	Rate                   Rate      `bits:"338+6" mask:"9"`
	PacketLifeTimeSelector Selector  `bits:"344+2" mask:"10"`
	PacketLifeTime         Timeout   `bits:"346+6" mask:"11"`
	SL                     uint8     `bits:"352+4" mask:"12"`
	FlowLabel              uint32    `bits:"356+20" mask:"13" is:"hex"`
	HopLimit               uint8     `bits:"376+8" mask:"14"`
	Scope                  Scope     `bits:"384+4" mask:"15"`
	JoinState              JoinState `bits:"388+4" mask:"16"`
	ProxyJoin              bool      `bits:"392+1" mask:"17"`
}

// TraceRecord is one node on a path. A table of them answers a GetTraceTable,
// whose request holds a PathRecord.
//
//mad:layout tracerecord 48
//mad:attribute 0x0039 SA
//mad:wireshark tracerecord
type TraceRecord struct {
	BaseLayer
	GIDPrefix    uint64   `bits:"0+64" mask:"0" is:"hex"`
	IDGeneration uint16   `bits:"64+16" mask:"1"`
	NodeType     NodeType `bits:"88+8" mask:"3"`
	NodeID       uint64   `bits:"96+64" mask:"4" is:"hex"`
	ChassisID    uint64   `bits:"160+64" mask:"5" is:"hex"`
	EntryPortID  uint64   `bits:"224+64" mask:"6" is:"hex"`
	ExitPortID   uint64   `bits:"288+64" mask:"7" is:"hex"`
	EntryPort    uint8    `bits:"352+8" mask:"8"`
	ExitPort     uint8    `bits:"360+8" mask:"9"`
}

// MultiPathRecord asks, in a GetMulti, for paths between sets of ports. The
// response is a table of PathRecords.
//
//mad:layout multipathrecord 200
//mad:attribute 0x003a SA
//mad:wireshark multipathrecord
type MultiPathRecord struct {
	BaseLayer
	RawTraffic             bool     `bits:"0+1" mask:"0"`
	FlowLabel              uint32   `bits:"4+20" mask:"2" is:"hex"`
	HopLimit               uint8    `bits:"24+8" mask:"3"`
	TClass                 uint8    `bits:"32+8" mask:"4" name:"tclass"`
	Reversible             bool     `bits:"40+1" mask:"5"`
	NumbPath               uint8    `bits:"41+7" mask:"6"`
	PKey                   uint16   `bits:"48+16" mask:"7" is:"hex" ws:"p_key"`
	QoSClass               uint16   `bits:"64+12" mask:"8" ws:"-"`
	SL                     uint8    `bits:"76+4" mask:"9"`
	MTUSelector            Selector `bits:"80+2" mask:"10"`
	MTU                    MTU      `bits:"82+6" mask:"11"`
	RateSelector           Selector `bits:"88+2" mask:"12"`
	Rate                   Rate     `bits:"90+6" mask:"13"`
	PacketLifeTimeSelector Selector `bits:"96+2" mask:"14"`
	PacketLifeTime         Timeout  `bits:"98+6" mask:"15"`
	ServiceID8MSB          uint8    `bits:"104+8" mask:"16" is:"hex" name:"service_id_8msb" ws:"-"`
	IndependenceSelector   uint8    `bits:"112+2" mask:"17"`
	SGIDCount              uint8    `bits:"120+8" mask:"19"`
	DGIDCount              uint8    `bits:"128+8" mask:"20"`
	ServiceID56LSB         uint64   `bits:"136+56" mask:"21" is:"hex" name:"service_id_56lsb" ws:"-"`
	SDGID                  [11]GID  `bits:"192+128" mask:"22" index:"Index"` // The sources, then the destinations, as far as the first segment holds them.
}

// DecodeFromBytes implements gopacket.DecodingLayer. The data may end after any GID.
func (r *MultiPathRecord) DecodeFromBytes(data []byte, df gopacket.DecodeFeedback) error {
	const fixedSize = 24
	var b [fixedSize + len(r.SDGID)*len(GID{})]byte
	n := copy(b[:], data)
	r.decode(b[:])
	if r.Contents, r.Payload = data[:n], data[n:]; n < fixedSize {
		return truncated("MultiPathRecord", n, fixedSize, df)
	}
	return nil
}
