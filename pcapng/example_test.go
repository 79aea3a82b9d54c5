package pcapng_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/madcap-ib/madcap/pcapng"
)

func ExampleReader() {
	file, err := os.Open("../samples/bringup.pcap.gz")
	if err != nil {
		log.Fatal(err)
	}
	contents, _, err := pcapng.Decompress(file)
	if err != nil {
		log.Fatal(err)
	}
	reader, err := pcapng.NewReader(contents)
	if err != nil {
		log.Fatal(err)
	}
	var packet pcapng.Packet
	count := 0
	for err = reader.Next(&packet); err == nil; err = reader.Next(&packet) {
		count++
	}
	if !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
	_ = contents.Close()
	_ = file.Close()
	fmt.Println(count, "packets of type", reader.Interfaces()[0].LinkType)
	// Output: 1490 packets of type ERF
}

func ExampleWriter() {
	var file bytes.Buffer
	writer, err := pcapng.NewWriter(&file, pcapng.Section{Application: "example"})
	if err != nil {
		log.Fatal(err)
	}
	index, err := writer.AddInterface(pcapng.Interface{LinkType: pcapng.LinkTypeEthernet, Name: "eth0"})
	if err != nil {
		log.Fatal(err)
	}
	packet := pcapng.Packet{Interface: index, Data: make([]byte, 60), Comments: [][]byte{[]byte("all zeros")}}
	if err := writer.WritePacket(&packet); err != nil {
		log.Fatal(err)
	}
	if err := writer.Flush(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Len(), "bytes")
	// Output: 196 bytes
}

func ExampleCursor() {
	file, err := os.Open("../samples/cm-reject.pcap")
	if err != nil {
		log.Fatal(err)
	}
	reader, err := pcapng.NewReader(file)
	if err != nil {
		log.Fatal(err)
	}
	var packet pcapng.Packet
	var offsets []int64
	for reader.Next(&packet) == nil {
		offsets = append(offsets, packet.Offset)
	}
	if err := reader.NewCursor(file).ReadAt(offsets[0], &packet); err != nil {
		log.Fatal(err)
	}
	_ = file.Close()
	fmt.Println("the first of", len(offsets), "packets has", len(packet.Data), "bytes")
	// Output: the first of 2 packets has 322 bytes
}
