package layers_test

import (
	"fmt"
	"log"
	"os"

	"github.com/google/gopacket"
	netlayers "github.com/google/gopacket/layers"

	"github.com/madcap-ib/madcap/decode/layers"
	_ "github.com/madcap-ib/madcap/decode/layers/roce"
	"github.com/madcap-ib/madcap/pcapng"
)

// Find out why a RoCE connection was refused.
func Example() {
	file, err := os.Open("../../samples/cm-reject.pcap")
	if err != nil {
		log.Fatal(err)
	}
	reader, err := pcapng.NewReader(file)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	for p := new(pcapng.Packet); reader.Next(p) == nil; {
		packet := gopacket.NewPacket(p.Data, netlayers.LayerTypeEthernet, gopacket.Default)
		for _, layer := range packet.Layers() {
			switch message := layer.(type) {
			case *layers.ConnectRequest:
				fmt.Println(packet.NetworkLayer().NetworkFlow(), "asks for", message.ServiceID)
			case *layers.ConnectReject:
				fmt.Println(packet.NetworkLayer().NetworkFlow(), "rejects:", message.Reason)
			}
		}
	}
	// Output:
	// 192.0.2.1->192.0.2.2 asks for TCP port 7999
	// 192.0.2.2->192.0.2.1 rejects: invalid service ID
}

// Build a directed-route response, then decode it without allocating.
func Example_craftAndParse() {
	buffer := gopacket.NewSerializeBuffer()
	err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true},
		&layers.LRH{VL: 15, LNH: layers.NextHeaderBTH, SLID: layers.PermissiveLID, DLID: layers.PermissiveLID},
		&layers.BTH{Opcode: layers.OpcodeUDSendOnly, PKey: 0xffff},
		&layers.DETH{},
		&layers.MAD{
			BaseVersion: 1, Class: layers.ClassDirectedSMP, ClassVersion: 1, Method: layers.MethodGetResp,
			Returning: true, HopCount: 2, AttributeID: layers.AttrPortInfo, AttributeModifier: 3,
		},
		&layers.DirectedSMP{Route: layers.DirectedRoute{InitialPath: layers.Path{0, 1, 5}}},
		&layers.PortInfo{PortState: layers.PortStateActive, LinkWidthActive: layers.LinkWidth4x, LinkSpeedExtActive: layers.LinkSpeedExtHDR},
	)
	if err != nil {
		log.Fatal(err)
	}

	var (
		mad     layers.MAD
		smp     = layers.DirectedSMP{Chain: layers.Chain{MAD: &mad}}
		port    layers.PortInfo
		decoded []gopacket.LayerType
	)
	parser := gopacket.NewDecodingLayerParser(layers.LayerTypeLRH, &layers.LRH{}, &layers.BTH{}, &layers.DETH{}, &mad, &smp, &port)
	if err := parser.DecodeLayers(buffer.Bytes(), &decoded); err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(buffer.Bytes()), "bytes:", decoded)
	fmt.Printf("%s port %d: %v, %v\n", smp.Route.InitialPath.AppendHops(nil, mad.HopCount), mad.AttributeModifier, port.PortState, port.ActiveLink())
	// Output:
	// 290 bytes: [LRH BTH DETH MAD DirectedSMP PortInfo]
	// 0,1,5 port 3: Active, 4x HDR, 200 Gb/s
}

func ExampleNotice_Details() {
	notice := layers.Notice{IsGeneric: true, TrapNumber: layers.TrapLinkIntegrity, DataDetails: [54]byte{3: 7, 4: 5}}
	if trap, ok := notice.Details().(*layers.Trap129); ok {
		fmt.Printf("%v at LID %v port %d\n", notice.TrapNumber, trap.LID, trap.Port)
	}
	// Output: link integrity threshold reached at LID 7 port 5
}

func ExampleSA_Records() {
	sa := layers.SA{AttributeOffset: 1}
	table := []byte{0, 4, 3, 1, 0, 14, 0, 0, 0, 14, 1, 3, 0, 4, 0, 0}
	for record := range sa.Records(table) {
		var link layers.LinkRecord
		if err := link.DecodeFromBytes(record, gopacket.NilDecodeFeedback); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v/%d to %v/%d\n", link.FromLID, link.FromPort, link.ToLID, link.ToPort)
	}
	// Output:
	// 4/3 to 14/1
	// 14/1 to 4/3
}
