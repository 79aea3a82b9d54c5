// Package roce teaches gopacket's Ethernet and UDP layers RoCE v1 and v2, so
// that such frames decode down to their MADs. Import it for that effect:
//
//	import _ "github.com/madcap-ib/madcap/decode/layers/roce"
//
// It is apart from package layers because gopacket's protocol tables cost
// megabytes and milliseconds at start-up, which InfiniBand alone does not need.
package roce

import (
	netlayers "github.com/google/gopacket/layers"

	"github.com/madcap-ib/madcap/decode/layers"
)

const (
	v1EtherType = 0x8915
	v2Port      = 4791
)

// init fills two entries that gopacket's own tables leave empty.
func init() {
	netlayers.RegisterUDPPortLayerType(v2Port, layers.LayerTypeBTH)
	netlayers.EthernetTypeMetadata[v1EtherType] = netlayers.EnumMetadata{
		DecodeWith: layers.LayerTypeGRH,
		Name:       "RoCE",
		LayerType:  layers.LayerTypeGRH,
	}
}
