package layers

import netlayers "github.com/google/gopacket/layers"

const (
	roceV1EtherType = 0x8915
	roceV2Port      = 4791
)

// init fills two entries that gopacket's own tables leave empty.
func init() {
	netlayers.RegisterUDPPortLayerType(roceV2Port, LayerTypeBTH)
	netlayers.EthernetTypeMetadata[roceV1EtherType] = netlayers.EnumMetadata{
		DecodeWith: LayerTypeGRH,
		Name:       "RoCE",
		LayerType:  LayerTypeGRH,
	}
}
