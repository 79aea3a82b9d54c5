package layers

// ConnectRequest (REQ) opens a connection. "Local" always means a message's sender.
//
//mad:layout cm.req 232
//mad:attribute 0x0010 CM name=REQ
//mad:wireshark cm.req
type ConnectRequest struct {
	BaseLayer
	LocalCommID             uint32        `bits:"0+32" is:"hex" ws:"/cm.req"`
	VendorID                OUI           `bits:"40+24" ws:"-"` // Set when the modifier carries enhanced connection options.
	ServiceID               ServiceID     `bits:"64+64"`
	LocalCAGUID             GUID          `bits:"128+64"`
	LocalQKey               uint32        `bits:"224+32" is:"hex"`
	LocalQPN                uint32        `bits:"256+24"`
	ResponderResources      uint8         `bits:"280+8" ws:"responderres"`
	LocalEECN               uint32        `bits:"288+24"`
	InitiatorDepth          uint8         `bits:"312+8" ws:"initdepth"`
	RemoteEECN              uint32        `bits:"320+24"`
	RemoteCMResponseTimeout Timeout       `bits:"344+5" ws:"remoteresptout"` // How long the sender waits for a reply.
	TransportServiceType    TransportType `bits:"349+2" ws:"transpsvctype"`
	EndToEndFlowControl     bool          `bits:"351+1" ws:"e2eflowctrl"`
	StartingPSN             uint32        `bits:"352+24" ws:"startpsn"`
	LocalCMResponseTimeout  Timeout       `bits:"376+5" ws:"localresptout"`
	RetryCount              uint8         `bits:"381+3" ws:"retrcount"`
	PKey                    uint16        `bits:"384+16" is:"hex"`
	PathMTU                 MTU           `bits:"400+4" ws:"pppmtu"`
	RDCExists               bool          `bits:"404+1" ws:"rdcexist"`
	RNRRetryCount           uint8         `bits:"405+3" ws:"rnrretrcount"` // 7 means without end.
	MaxCMRetries            uint8         `bits:"408+4" ws:"maxcmretr"`
	SRQ                     bool          `bits:"412+1"`
	ExtendedTransportType   uint8         `bits:"413+3" ws:"ext_transport"` // 1 is XRC.

	PrimaryLocalLID        LID     `bits:"416+16" ws:"prim_locallid"`
	PrimaryRemoteLID       LID     `bits:"432+16" ws:"prim_remotelid"`
	PrimaryLocalGID        GID     `bits:"448+128" ws:"prim_localgid"`
	PrimaryRemoteGID       GID     `bits:"576+128" ws:"prim_remotegid"`
	PrimaryFlowLabel       uint32  `bits:"704+20" ws:"prim_flowlabel" is:"hex" wsfault:"drops the low 8 bits"`
	PrimaryPacketRate      Rate    `bits:"730+6" ws:"prim_pktrate" wsfault:"4.0 reads it from the flow label"`
	PrimaryTrafficClass    uint8   `bits:"736+8" ws:"prim_tfcclass"`
	PrimaryHopLimit        uint8   `bits:"744+8" ws:"prim_hoplim"`
	PrimarySL              uint8   `bits:"752+4" ws:"prim_sl"`
	PrimarySubnetLocal     bool    `bits:"756+1" ws:"prim_subnetlocal"`
	PrimaryLocalACKTimeout Timeout `bits:"760+5" ws:"prim_localacktout"`

	AlternateLocalLID        LID     `bits:"768+16" ws:"alt_locallid"`
	AlternateRemoteLID       LID     `bits:"784+16" ws:"alt_remotelid"`
	AlternateLocalGID        GID     `bits:"800+128" ws:"alt_localgid"`
	AlternateRemoteGID       GID     `bits:"928+128" ws:"alt_remotegid"`
	AlternateFlowLabel       uint32  `bits:"1056+20" ws:"alt_flowlabel" is:"hex" wsfault:"drops the low 8 bits"`
	AlternatePacketRate      Rate    `bits:"1082+6" ws:"alt_pktrate" wsfault:"4.0 reads it from the flow label"`
	AlternateTrafficClass    uint8   `bits:"1088+8" ws:"alt_tfcclass"`
	AlternateHopLimit        uint8   `bits:"1096+8" ws:"alt_hoplim"`
	AlternateSL              uint8   `bits:"1104+4" ws:"alt_sl"`
	AlternateSubnetLocal     bool    `bits:"1108+1" ws:"alt_subnetlocal"`
	AlternateLocalACKTimeout Timeout `bits:"1112+5" ws:"alt_localacktout"`

	SAPSupported bool     `bits:"1117+1" ws:"-"`
	PrivateData  [92]byte `bits:"1120+736" is:"private" ws:"private"`
}

// MessageReceiptAck (MRA) asks the peer to wait longer for an answer.
//
//mad:layout cm.mra 232
//mad:attribute 0x0011 CM name=MRA
type MessageReceiptAck struct {
	BaseLayer
	LocalCommID    uint32              `bits:"0+32" is:"hex"`
	RemoteCommID   uint32              `bits:"32+32" is:"hex"`
	MessageMRAed   AcknowledgedMessage `bits:"64+2" name:"message"`
	ServiceTimeout Timeout             `bits:"72+5"`
	PrivateData    [222]byte           `bits:"80+1776" is:"private"`
}

// ConnectReject (REJ) refuses or abandons a connection.
//
//mad:layout cm.rej 232
//mad:attribute 0x0012 CM name=REJ
//mad:wireshark cm.rej
type ConnectReject struct {
	BaseLayer
	LocalCommID      uint32          `bits:"0+32" is:"hex"`
	RemoteCommID     uint32          `bits:"32+32" is:"hex"`
	MessageRejected  RejectedMessage `bits:"64+2" name:"message" ws:"msgrej"`
	RejectInfoLength uint8           `bits:"72+7" ws:"rejinfolen"`
	Reason           RejectReason    `bits:"80+16"`
	ARI              [72]byte        `bits:"96+576"` // Additional reject information, such as a value that would be accepted.
	PrivateData      [148]byte       `bits:"672+1184" is:"private" ws:"private"`
}

// ConnectReply (REP) accepts a ConnectRequest.
//
//mad:layout cm.rep 232
//mad:attribute 0x0013 CM name=REP
//mad:wireshark cm.rep
type ConnectReply struct {
	BaseLayer
	LocalCommID         uint32    `bits:"0+32" is:"hex" ws:"/cm.rep"`
	RemoteCommID        uint32    `bits:"32+32" is:"hex"`
	LocalQKey           uint32    `bits:"64+32" is:"hex"`
	LocalQPN            uint32    `bits:"96+24"`
	VendorIDHigh        uint8     `bits:"120+8" is:"hex" ws:"-"`
	LocalEECN           uint32    `bits:"128+24"`
	VendorIDMiddle      uint8     `bits:"152+8" is:"hex" ws:"-"`
	StartingPSN         uint32    `bits:"160+24" ws:"startpsn"`
	VendorIDLow         uint8     `bits:"184+8" is:"hex" ws:"-"`
	ResponderResources  uint8     `bits:"192+8" ws:"respres"`
	InitiatorDepth      uint8     `bits:"200+8" ws:"initdepth"`
	TargetACKDelay      Timeout   `bits:"208+5" ws:"tgtackdelay"`
	FailoverAccepted    Failover  `bits:"213+2" ws:"failoveracc"`
	EndToEndFlowControl bool      `bits:"215+1" ws:"e2eflowctrl"`
	RNRRetryCount       uint8     `bits:"216+3" ws:"rnrretrcount"` // 7 means without end.
	SRQ                 bool      `bits:"219+1"`
	LocalCAGUID         GUID      `bits:"224+64"`
	PrivateData         [196]byte `bits:"288+1568" is:"private" ws:"private"`
}

// ReadyToUse (RTU) completes a connection.
//
//mad:layout cm.rtu 232
//mad:attribute 0x0014 CM name=RTU
//mad:wireshark cm.rtu
type ReadyToUse struct {
	BaseLayer
	LocalCommID  uint32    `bits:"0+32" is:"hex"`
	RemoteCommID uint32    `bits:"32+32" is:"hex"`
	PrivateData  [224]byte `bits:"64+1792" is:"private" ws:"private"`
}

// DisconnectRequest (DREQ) closes a connection.
//
//mad:layout cm.dreq 232
//mad:attribute 0x0015 CM name=DREQ
//mad:wireshark cm.dreq
type DisconnectRequest struct {
	BaseLayer
	LocalCommID  uint32    `bits:"0+32" is:"hex"`
	RemoteCommID uint32    `bits:"32+32" is:"hex"`
	RemoteQPN    uint32    `bits:"64+24" ws:"/cm.req.remoteqpneecn"`
	PrivateData  [220]byte `bits:"96+1760" is:"private" ws:"private"`
}

// DisconnectReply (DREP) answers a DisconnectRequest.
//
//mad:layout cm.drep 232
//mad:attribute 0x0016 CM name=DREP
//mad:wireshark cm.drsp
type DisconnectReply struct {
	BaseLayer
	LocalCommID  uint32    `bits:"0+32" is:"hex"`
	RemoteCommID uint32    `bits:"32+32" is:"hex"`
	PrivateData  [224]byte `bits:"64+1792" is:"private" ws:"private"`
}

// SIDRRequest (SIDR_REQ) asks which queue pair serves a datagram service.
//
//mad:layout cm.sidr_req 232
//mad:attribute 0x0017 CM name=SIDR_REQ
type SIDRRequest struct {
	BaseLayer
	RequestID   uint32    `bits:"0+32" is:"hex"`
	PKey        uint16    `bits:"32+16" is:"hex"`
	ServiceID   ServiceID `bits:"64+64"`
	PrivateData [216]byte `bits:"128+1728" is:"private"`
}

// SIDRReply (SIDR_REP) answers a SIDRRequest.
//
//mad:layout cm.sidr_rep 232
//mad:attribute 0x0018 CM name=SIDR_REP
type SIDRReply struct {
	BaseLayer
	RequestID            uint32     `bits:"0+32" is:"hex"`
	Status               SIDRStatus `bits:"32+8"`
	AdditionalInfoLength uint8      `bits:"40+8"`
	VendorIDHigh         uint16     `bits:"48+16" is:"hex"`
	QPN                  uint32     `bits:"64+24"`
	VendorIDLow          uint8      `bits:"88+8" is:"hex"`
	ServiceID            ServiceID  `bits:"96+64"`
	QKey                 uint32     `bits:"160+32" is:"hex"`
	AdditionalInfo       [72]byte   `bits:"192+576"`
	PrivateData          [136]byte  `bits:"768+1088" is:"private"`
}

// LoadAlternatePath (LAP) proposes a path for a connection to fail over to.
//
//mad:layout cm.lap 232
//mad:attribute 0x0019 CM name=LAP
type LoadAlternatePath struct {
	BaseLayer
	LocalCommID              uint32    `bits:"0+32" is:"hex"`
	RemoteCommID             uint32    `bits:"32+32" is:"hex"`
	RemoteQPN                uint32    `bits:"96+24"`
	RemoteCMResponseTimeout  Timeout   `bits:"120+5"`
	AlternateLocalLID        LID       `bits:"160+16"`
	AlternateRemoteLID       LID       `bits:"176+16"`
	AlternateLocalGID        GID       `bits:"192+128"`
	AlternateRemoteGID       GID       `bits:"320+128"`
	AlternateFlowLabel       uint32    `bits:"448+20" is:"hex"`
	AlternateTrafficClass    uint8     `bits:"472+8"`
	AlternateHopLimit        uint8     `bits:"480+8"`
	AlternatePacketRate      Rate      `bits:"490+6"`
	AlternateSL              uint8     `bits:"496+4"`
	AlternateSubnetLocal     bool      `bits:"500+1"`
	AlternateLocalACKTimeout Timeout   `bits:"504+5"`
	PrivateData              [168]byte `bits:"512+1344" is:"private"`
}

// AlternatePathResponse (APR) answers a LoadAlternatePath.
//
//mad:layout cm.apr 232
//mad:attribute 0x001a CM name=APR
type AlternatePathResponse struct {
	BaseLayer
	LocalCommID          uint32              `bits:"0+32" is:"hex"`
	RemoteCommID         uint32              `bits:"32+32" is:"hex"`
	AdditionalInfoLength uint8               `bits:"64+8"`
	Status               AlternatePathStatus `bits:"72+8"`
	AdditionalInfo       [72]byte            `bits:"96+576"`
	PrivateData          [148]byte           `bits:"672+1184" is:"private"`
}
