package dissect

import (
	"strings"

	"github.com/madcap-ib/madcap/internal/wire/field"
)

// templates say what a summary shows of a layout. A label in braces stands for
// that field, in the layout or in one that it embeds. A layout without a
// template shows its first fields that are not zero.
var templates = map[*field.Layout]string{
	field.NodeDescription:          "{NodeString}",
	field.NodeInfo:                 "{NodeType} {NodeGUID}, reached on port {LocalPortNum} of {NumPorts}",
	field.SwitchInfo:               "LinearFDBTop={LinearFDBTop}, PortStateChange={PortStateChange}",
	field.SMInfo:                   "{SMState}, priority {Priority}, GUID {GUID}, activity {ActCount}",
	field.PortInfoExtended:         "FEC mode {FECModeActive}",
	field.MellanoxExtendedPortInfo: "extra speed {LinkSpeedActive}",
	field.LedInfo:                  "LedMask={LedMask}",
	field.ClassPortInfo:            "class version {ClassVersion}, capabilities {CapabilityMask}",
	field.InformInfo:               "Subscribe={Subscribe}, {TrapNumber}",

	field.NodeRecord:       "LID {LID}, {NodeType} {NodeString}",
	field.PortInfoRecord:   "port {PortNum} of LID {EndportLID}",
	field.SMInfoRecord:     "LID {LID}, {SMState}, priority {Priority}",
	field.LinkRecord:       "LID {FromLID} port {FromPort} → LID {ToLID} port {ToPort}",
	field.PathRecord:       "LID {SLID} → LID {DLID}, SL {SL}, P_Key {P_Key}, MTU {MTU}, {Rate}",
	field.MCMemberRecord:   "{MGID}, MLID {MLID}, {JoinState}, MTU {MTU}, {Rate}",
	field.ServiceRecord:    "{ServiceName}, {ServiceID}",
	field.InformInfoRecord: "{SubscriberGID}, {TrapNumber}",

	field.ConnectRequest:        "{ServiceID}, {TransportServiceType} QP {LocalQPN}",
	field.ConnectReply:          "QP {LocalQPN}",
	field.ConnectReject:         "reason {#Reason} ({Reason})",
	field.MessageReceiptAck:     "{MessageMRAed} is being handled, allow {ServiceTimeout}",
	field.ReadyToUse:            "established",
	field.DisconnectRequest:     "remote QP {RemoteQPN}",
	field.DisconnectReply:       "closed",
	field.SIDRRequest:           "{ServiceID}",
	field.SIDRReply:             "status {#Status} ({Status}), QP {QPN}",
	field.LoadAlternatePath:     "LID {AlternateLocalLID} → LID {AlternateRemoteLID}",
	field.AlternatePathResponse: "status {#Status} ({Status})",

	field.RDMACM:              "{SourceIP} port {SourcePort} → {DestinationIP}",
	field.IPoIBCM:             "IPoIB QP {QPN}, MTU {ReceiveMTU}",
	field.ISER:                "iSER",
	field.LNetConnect:         "LNet {SourceNID} → {DestinationNID}, queue depth {QueueDepth}",
	field.LNetReject:          "LNet: {Reason}",
	field.NVMeRequest:         "NVMe queue {QueueID}, size {HostReceiveQueueSize}",
	field.NVMeReply:           "NVMe queue size {ControllerReceiveQueueSize}",
	field.NVMeReject:          "NVMe status {#Status} ({Status})",
	field.RDS:                 "RDS {MajorVersion}.{MinorVersion}, TOS {TypeOfService}",
	field.RDS6:                "RDS {MajorVersion}.{MinorVersion}, TOS {TypeOfService}",
	field.RPCRDMA:             "NFS sends {SendSize} and receives {ReceiveSize} inline",
	field.RTRSRequest:         "RTRS connection {ConnectionID} of {ConnectionCount}, reconnect {ReconnectCount}",
	field.RTRSResponse:        "RTRS errno {#Errno} ({Errno}), queue depth {QueueDepth}",
	field.SRPLoginRequest:     "SRP login, initiator port ID {InitiatorPortID}",
	field.SRPLoginRequestRDMA: "SRP login, initiator port ID {InitiatorPortID}",
	field.SRPLoginResponse:    "SRP login accepted, request limit {RequestLimitDelta}",
	field.SRPLoginReject:      "SRP: {Reason}",

	field.Trap64:  "{GID}",
	field.Trap128: "LID {LID}",
	field.Trap129: "LID {LID} port {Port}",
	field.Trap144: "LID {LID}, capabilities {#CapabilityMask}",
	field.Trap145: "LID {LID}, now {SystemImageGUID}",
	field.Trap256: "{Method} of attribute {AttributeID} from LID {LID}",
	field.Trap257: "key {Key} from LID {LID1} to LID {LID2}",
	field.Trap259: "P_Key {P_Key} from LID {LID1} to LID {LID2}, at LID {SwitchLID} port {Port}",

	field.GeneralInfo: "device {DeviceID}, firmware {FWExtendedMajor}.{FWExtendedMinor}.{FWExtendedSubMinor}, PSID {PSID}",
}

// piece is some words of a template and the field, if any, that follows them.
type piece struct {
	words string
	wire  *fieldPlan
	// at is where the field's own layout starts, in bytes.
	at int
	// asNumber is set by {#Label}, and passes over the value's name.
	asNumber bool
}

// parseTemplate panics at a label that the layout lacks, as Layout.Field does.
func (p *plan) parseTemplate(layout *field.Layout, template string) []piece {
	var pieces []piece
	for template != "" {
		var next piece
		var label string
		next.words, template, _ = strings.Cut(template, "{")
		if label, template, _ = strings.Cut(template, "}"); label != "" {
			label, next.asNumber = strings.CutPrefix(label, "#")
			if next.wire, next.at = p.findLabel(label); next.wire == nil {
				panic("dissect: " + layout.Name + " has no field " + label)
			}
		}
		pieces = append(pieces, next)
	}
	return pieces
}

func (p *plan) findLabel(label string) (wire *fieldPlan, at int) {
	for i, f := range p.fields {
		if f.Label == label {
			return &p.fields[i], 0
		}
		if f.Kind == field.Struct {
			if wire, at := planOf(f.Layout).findLabel(label); wire != nil {
				return wire, at + f.Offset/8
			}
		}
	}
	return nil, 0
}

// appendTemplate needs all of the region's bytes.
func (f *Frame) appendTemplate(dst []byte, r region, template []piece) []byte {
	for i := range template {
		p := &template[i]
		if dst = append(dst, p.words...); p.wire == nil {
			continue
		}
		var v Value
		if isPlainNumber(p.wire.Field) {
			v.Uint = field.Bits(r.data, 8*p.at+p.wire.Offset, p.wire.Width)
		} else {
			inner := r.part(p.wire.Parent, p.at)
			v = f.valueOf(&inner, p.wire.Field, 0)
		}
		switch {
		case p.wire.isBare:
			dst = p.wire.appendUnsigned(dst, v.Uint)
		case p.asNumber:
			dst = f.appendPlain(dst, p.wire.notation, v, MaskKeys)
		default:
			dst = f.appendGist(dst, p.wire, v)
		}
	}
	return dst
}
