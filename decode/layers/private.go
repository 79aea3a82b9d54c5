package layers

import "github.com/google/gopacket"

const rdmaCMSize = 36

// RDMACM is the header that RDMA-CM puts at the start of a request's private
// data. The destination port is part of the service ID.
//
//mad:layout rdmacm 36
//mad:wireshark cm.req.ip_cm
type RDMACM struct {
	BaseLayer
	MajorVersion  uint8  `bits:"0+4" ws:"majv"`
	MinorVersion  uint8  `bits:"4+4" ws:"minv"`
	IPVersion     uint8  `bits:"8+4" ws:"ipv"`
	SourcePort    uint16 `bits:"16+16" name:"src_port" ws:"sport"`
	SourceIP      IP     `bits:"32+128" name:"src_ip" ws:"sip4,sip6"`
	DestinationIP IP     `bits:"160+128" name:"dst_ip" ws:"dip4,dip6"`
}

// PrivateDataTypes recognises the private data of a CM message. The header is
// LayerTypeRDMACM if the data starts with one, and the protocol is the layer
// that comes next. Either is gopacket.LayerTypeZero if absent or unknown.
//
// The service is that of the connection's request, or zero if it was not seen.
// LNet, RTRS and SRP are known by their contents, and the rest by their service.
func PrivateDataTypes(message AttributeID, service ServiceID, data []byte) (header, protocol gopacket.LayerType) {
	switch message {
	case AttrREQ, AttrSIDRREQ:
		if hasRDMACM(service, data) {
			header, data = LayerTypeRDMACM, data[rdmaCMSize:]
		}
		if message == AttrREQ {
			protocol = requestType(service, data, header != gopacket.LayerTypeZero)
		}
	case AttrREP:
		protocol = replyType(service, data)
	case AttrREJ:
		protocol = rejectType(service, data)
	}
	return header, protocol
}

// hasRDMACM looks at the data too, since requests to AF_IB addresses have an
// RDMA-CM service ID but no header.
func hasRDMACM(service ServiceID, data []byte) bool {
	_, _, ok := service.Port()
	return ok && len(data) >= rdmaCMSize && (data[1]>>4 == 4 || data[1]>>4 == 6)
}

func requestType(service ServiceID, data []byte, overRDMACM bool) gopacket.LayerType {
	switch {
	case hasMagic(data, 0, lnetMagic):
		return LayerTypeLNetConnect
	case hasMagic(data, 2, rtrsMagic):
		return LayerTypeRTRSRequest
	case service.isPort(portNVMe):
		return LayerTypeNVMeRequest
	case overRDMACM && isSRPLoginOverRDMACM(data):
		return LayerTypeSRPLoginRequestRDMA
	case !overRDMACM && isSRPLogin(data):
		return LayerTypeSRPLoginRequest
	case overRDMACM && isNVMeRequest(data):
		return LayerTypeNVMeRequest
	}
	return symmetricType(service)
}

func replyType(service ServiceID, data []byte) gopacket.LayerType {
	switch {
	case hasMagic(data, 0, lnetMagic):
		return LayerTypeLNetConnect
	case hasMagic(data, 0, rtrsMagic):
		return LayerTypeRTRSResponse
	case service.isPort(portNVMe):
		return LayerTypeNVMeReply
	case isSRPResponse(data):
		return LayerTypeSRPLoginResponse
	}
	return symmetricType(service)
}

// rejectType leaves out the formats that hold only zeros, as the data does when
// the CM itself rejects.
func rejectType(service ServiceID, data []byte) gopacket.LayerType {
	switch {
	case hasMagic(data, 0, lnetMagic):
		return LayerTypeLNetReject
	case hasMagic(data, 0, rtrsMagic):
		return LayerTypeRTRSResponse
	case service.isPort(portNVMe) && len(data) >= 4 && littleEndian.Uint16(data[2:]) != 0:
		return LayerTypeNVMeReject
	case isSRPReject(data):
		return LayerTypeSRPLoginReject
	}
	return gopacket.LayerTypeZero
}

// symmetricType returns the formats that a request and its reply share.
func symmetricType(service ServiceID) gopacket.LayerType {
	if _, ok := service.ipoibQPN(); ok {
		return LayerTypeIPoIBCM
	}
	if service.isPort(portISER) {
		return LayerTypeISER
	}
	return gopacket.LayerTypeZero
}

func hasMagic(data []byte, offset int, magic string) bool {
	return len(data) >= offset+len(magic) && string(data[offset:offset+len(magic)]) == magic
}

// IPoIBCM is the private data of IPoIB connected mode, in both directions.
//
//mad:layout ipoib 8
type IPoIBCM struct {
	BaseLayer
	QPN        uint32 `bits:"8+24"` // The sender's datagram queue pair.
	ReceiveMTU uint32 `bits:"32+32"`
}

// ISER is the private data of iSCSI over RDMA, in both directions.
//
//mad:layout iser 4
type ISER struct {
	BaseLayer
	ZBVANotSupported               bool `bits:"0+1"` // Zero-based virtual addresses.
	SendWithInvalidateNotSupported bool `bits:"1+1"`
}
