package layers

import (
	"fmt"

	"github.com/google/gopacket"
)

// Notice reports an event. It is what a Trap carries.
//
//mad:layout notice 64
//mad:attribute 0x0002 SMP
//mad:wireshark notice
type Notice struct {
	BaseLayer
	IsGeneric    bool         `bits:"0+1"` // Defined by the specification and not by a vendor.
	Type         NoticeType   `bits:"1+7"`
	ProducerType ProducerType `bits:"8+24" ws:"producertypevendorid"` // A vendor ID unless IsGeneric.
	TrapNumber   Trap         `bits:"32+16" ws:"trapnumberdeviceid"`  // A device ID unless IsGeneric.
	IssuerLID    LID          `bits:"48+16"`
	NoticeToggle bool         `bits:"64+1" name:"toggle"`
	NoticeCount  uint16       `bits:"65+15" name:"count"`
	DataDetails  [54]byte     `bits:"80+432" is:"trapdata"`
}

// SANotice is a Notice as the SA reports it to subscribers, with the issuer's GID.
//
//mad:layout notice 80
//mad:attribute 0x0002 SA name=Notice
type SANotice struct {
	BaseLayer
	Notice    Notice `bits:"0+512"`
	IssuerGID GID    `bits:"512+128"`
}

// Details decodes DataDetails into the trap's own layer, such as a *Trap128. It
// returns nil for a vendor's or unknown trap.
func (n *Notice) Details() gopacket.Layer {
	construct := constructors[n.TrapNumber.LayerType()]
	if !n.IsGeneric || construct == nil {
		return nil
	}
	details := construct()
	if details.DecodeFromBytes(n.DataDetails[:], gopacket.NilDecodeFeedback) != nil {
		return nil
	}
	return details
}

// SetDetails serializes a trap's layer into DataDetails.
func (n *Notice) SetDetails(details gopacket.SerializableLayer) error {
	b := gopacket.NewSerializeBuffer()
	if err := details.SerializeTo(b, gopacket.SerializeOptions{}); err != nil {
		return err
	}
	if len(b.Bytes()) > len(n.DataDetails) {
		return fmt.Errorf("%v is %d bytes, but DataDetails holds %d", details.LayerType(), len(b.Bytes()), len(n.DataDetails))
	}
	clear(n.DataDetails[copy(n.DataDetails[:], b.Bytes()):])
	return nil
}

// NoticeType is the severity of a Notice.
//
//mad:enum
type NoticeType uint16

// The notice types.
const (
	NoticeFatal            NoticeType = 0    // Fatal
	NoticeUrgent           NoticeType = 1    // Urgent
	NoticeSecurity         NoticeType = 2    // Security
	NoticeSubnetManagement NoticeType = 3    // SubnetManagement
	NoticeInformational    NoticeType = 4    // Informational
	NoticeEmpty            NoticeType = 0x7f // Empty
)

// ProducerType says what issued a generic Notice.
//
//mad:enum
type ProducerType uint32

// The producer types.
const (
	ProducerCA           ProducerType = 1 // CA
	ProducerSwitch       ProducerType = 2 // Switch
	ProducerRouter       ProducerType = 3 // Router
	ProducerClassManager ProducerType = 4 // ClassManager
)

// Trap is the number of a generic Notice of subnet management.
//
//mad:enum
type Trap uint16

// The traps.
const (
	TrapGIDInService           Trap = 64  // GID in service
	TrapGIDOutOfService        Trap = 65  // GID out of service
	TrapGroupCreated           Trap = 66  // multicast group created
	TrapGroupDeleted           Trap = 67  // multicast group deleted
	TrapUnpath                 Trap = 68  // paths no longer valid
	TrapRepath                 Trap = 69  // paths recomputed
	TrapLinkStateChanged       Trap = 128 // link state changed
	TrapLinkIntegrity          Trap = 129 // link integrity threshold reached
	TrapBufferOverrun          Trap = 130 // buffer overrun threshold reached
	TrapFlowControlWatchdog    Trap = 131 // flow control watchdog expired
	TrapLocalChange            Trap = 144 // local change
	TrapSystemImageGUIDChanged Trap = 145 // system image GUID changed
	TrapBadMKey                Trap = 256 // bad M_Key
	TrapBadPKey                Trap = 257 // bad P_Key
	TrapBadQKey                Trap = 258 // bad Q_Key
	TrapBadSwitchPKey          Trap = 259 // bad P_Key at a switch port
)
