package layers

// TransportType is the kind of connection that a ConnectRequest asks for.
//
//mad:enum
type TransportType uint8

// The connected transports.
const (
	TransportRC       TransportType = 0 // RC
	TransportUC       TransportType = 1 // UC
	TransportRD       TransportType = 2 // RD
	TransportExtended TransportType = 3 // Extended
)

// AcknowledgedMessage says which message a MessageReceiptAck is about.
//
//mad:enum
type AcknowledgedMessage uint8

// The messages that can be acknowledged.
const (
	AcknowledgedREQ AcknowledgedMessage = 0 // REQ
	AcknowledgedREP AcknowledgedMessage = 1 // REP
	AcknowledgedLAP AcknowledgedMessage = 2 // LAP
)

// RejectedMessage says which message a ConnectReject refuses.
//
//mad:enum
type RejectedMessage uint8

// The messages that can be rejected. RejectedOther is used after a time-out.
const (
	RejectedREQ   RejectedMessage = 0 // REQ
	RejectedREP   RejectedMessage = 1 // REP
	RejectedOther RejectedMessage = 2 // Other
)

// Failover is a ConnectReply's answer to the request's alternate path.
//
//mad:enum
type Failover uint8

// The answers to an alternate path.
const (
	FailoverAccepted     Failover = 0 // Accepted
	FailoverNotSupported Failover = 1 // NotSupported
	FailoverRejected     Failover = 2 // Rejected
)

// RejectReason says why a connection was refused. Linux reports it as the
// status of RDMA_CM_EVENT_REJECTED.
//
//mad:enum
type RejectReason uint16

// The reject reasons.
const (
	RejectNoQP                  RejectReason = 1  // no QP available
	RejectNoEEC                 RejectReason = 2  // no EE context available
	RejectNoResources           RejectReason = 3  // no resources available
	RejectTimeout               RejectReason = 4  // timeout
	RejectUnsupported           RejectReason = 5  // unsupported request
	RejectInvalidCommID         RejectReason = 6  // invalid communication ID
	RejectInvalidCommInstance   RejectReason = 7  // invalid communication instance
	RejectInvalidServiceID      RejectReason = 8  // invalid service ID
	RejectInvalidTransportType  RejectReason = 9  // invalid transport service type
	RejectStaleConnection       RejectReason = 10 // stale connection
	RejectNoRDC                 RejectReason = 11 // RDC does not exist
	RejectPrimaryGID            RejectReason = 12 // primary remote GID rejected
	RejectPrimaryLID            RejectReason = 13 // primary remote LID rejected
	RejectPrimarySL             RejectReason = 14 // invalid primary SL
	RejectPrimaryTrafficClass   RejectReason = 15 // invalid primary traffic class
	RejectPrimaryHopLimit       RejectReason = 16 // invalid primary hop limit
	RejectPrimaryPacketRate     RejectReason = 17 // invalid primary packet rate
	RejectAlternateGID          RejectReason = 18 // alternate remote GID rejected
	RejectAlternateLID          RejectReason = 19 // alternate remote LID rejected
	RejectAlternateSL           RejectReason = 20 // invalid alternate SL
	RejectAlternateTrafficClass RejectReason = 21 // invalid alternate traffic class
	RejectAlternateHopLimit     RejectReason = 22 // invalid alternate hop limit
	RejectAlternatePacketRate   RejectReason = 23 // invalid alternate packet rate
	RejectPortAndCMRedirect     RejectReason = 24 // port and CM redirection
	RejectPortRedirect          RejectReason = 25 // port redirection
	RejectInvalidMTU            RejectReason = 26 // invalid path MTU
	RejectResponderResources    RejectReason = 27 // insufficient responder resources
	RejectConsumer              RejectReason = 28 // consumer reject
	RejectInvalidRNRRetry       RejectReason = 29 // invalid RNR retry count
	RejectDuplicateCommID       RejectReason = 30 // duplicate local communication ID
	RejectClassVersion          RejectReason = 31 // unsupported class version
	RejectPrimaryFlowLabel      RejectReason = 32 // invalid primary flow label
	RejectAlternateFlowLabel    RejectReason = 33 // invalid alternate flow label
	RejectVendorOption          RejectReason = 35 // vendor option not supported
)

// SIDRStatus is the outcome of a SIDRRequest.
//
//mad:enum
type SIDRStatus uint8

// The outcomes of resolving a service.
const (
	SIDRSuccess            SIDRStatus = 0 // success
	SIDRUnsupported        SIDRStatus = 1 // service ID not supported
	SIDRRejected           SIDRStatus = 2 // rejected by the service
	SIDRNoQP               SIDRStatus = 3 // no QP available
	SIDRRedirect           SIDRStatus = 4 // redirect
	SIDRUnsupportedVersion SIDRStatus = 5 // unsupported class version
)

// AlternatePathStatus is the outcome of a LoadAlternatePath.
//
//mad:enum
type AlternatePathStatus uint8

// The outcomes of proposing an alternate path.
const (
	APRPathLoaded          AlternatePathStatus = 0  // path loaded
	APRInvalidCommID       AlternatePathStatus = 1  // invalid communication ID
	APRUnsupported         AlternatePathStatus = 2  // alternate paths not supported
	APRRejected            AlternatePathStatus = 3  // failover port rejected
	APRRedirect            AlternatePathStatus = 4  // redirect
	APRIsCurrent           AlternatePathStatus = 5  // same as the current path
	APRInvalidQPN          AlternatePathStatus = 6  // QPN or EECN does not match
	APRInvalidLID          AlternatePathStatus = 7  // remote LID rejected
	APRInvalidGID          AlternatePathStatus = 8  // remote GID rejected
	APRInvalidFlowLabel    AlternatePathStatus = 9  // flow label rejected
	APRInvalidTrafficClass AlternatePathStatus = 10 // traffic class rejected
	APRInvalidHopLimit     AlternatePathStatus = 11 // hop limit rejected
	APRInvalidPacketRate   AlternatePathStatus = 12 // packet rate rejected
	APRInvalidSL           AlternatePathStatus = 13 // SL rejected
)
