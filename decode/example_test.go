package decode_test

import (
	"fmt"
	"log"
	"os"

	"github.com/madcap-ib/madcap/decode"
	"github.com/madcap-ib/madcap/pcapng"
)

// Print each MAD in a capture, and pick a field out of it.
func Example() {
	file, err := os.Open("../samples/cm-reject.pcap")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	reader, err := pcapng.NewReader(file)
	if err != nil {
		log.Print(err)
		return
	}

	reason := decode.Lookup("cm.rej.reason")
	var raw pcapng.Packet
	var packet decode.Packet
	for reader.Next(&raw) == nil {
		packet.Decode(&raw, reader.Interfaces()[raw.Interface])
		if packet.MAD() == nil {
			continue
		}
		fmt.Println(&packet)
		for value := range reason.Values(&packet) {
			fmt.Println("rejected with reason", value.Uint)
		}
	}
	// Output:
	// 192.0.2.1 → 192.0.2.2 CM REQ: TCP port 7999, RC QP 18, 192.0.2.1 port 42721 → 192.0.2.2
	// 192.0.2.2 → 192.0.2.1 CM REJ: reason 8 (invalid service ID)
	// rejected with reason 8
}
