package layers

// CommunityInfo holds an SNMP community name, which serves as a password.
//
//mad:layout communityinfo 64
//mad:attribute 0x0010 SNMP
type CommunityInfo struct {
	BaseLayer
	CommunityName [64]byte `bits:"0+512" is:"text,secret"`
}

// PDUInfo is one segment of a tunnelled SNMP message.
//
//mad:layout pduinfo 192
//mad:attribute 0x0011 SNMP
type PDUInfo struct {
	BaseLayer
	PDUData [192]byte `bits:"0+1536" is:"opaque"`
}
