package capture_test

import (
	"context"
	"fmt"
	"log"

	"github.com/madcap-ib/madcap/capture"
	"github.com/madcap-ib/madcap/pcapng"
)

// frames is a Source of Ethernet frames that are in memory.
type frames [][]byte

func (f frames) Capture(ctx context.Context, sink capture.Sink) error {
	index := sink.AddInterface(pcapng.Interface{LinkType: pcapng.LinkTypeEthernet, Name: "memory"})
	sink.Ready()
	for i := 0; i < len(f) && ctx.Err() == nil; i++ {
		sink.Put(&pcapng.Packet{Interface: index, Data: f[i], Length: len(f[i])})
	}
	return nil
}

// logger is a Sink that prints what happens. It has one interface.
type logger struct{}

func (logger) AddInterface(i pcapng.Interface) int { fmt.Println("interface", i.Name); return 0 }
func (logger) Ready()                              { fmt.Println("ready") }
func (logger) Put(p *pcapng.Packet)                { fmt.Println(p.Length, "bytes") }
func (l logger) Offer(p *pcapng.Packet)            { l.Put(p) }
func (logger) Dropped(_ int, count uint64)         { fmt.Println(count, "dropped") }
func (logger) Warn(message string)                 { fmt.Println(message) }

// Any Source works with any Sink: an ibsim.Source could take this one's place.
func Example() {
	var source capture.Source = frames{make([]byte, 60), make([]byte, 322)}
	if err := source.Capture(context.Background(), logger{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// interface memory
	// ready
	// 60 bytes
	// 322 bytes
}

func ExampleFilter_Match() {
	const baseVersion, classSA, classVersion, getResp = 1, 0x03, 2, 0x81
	failedQueries := capture.Filter{Class: classSA, ErrorsOnly: true}
	fmt.Println(failedQueries.Match([]byte{baseVersion, classSA, classVersion, getResp, 0x00, 0x00}, false))
	fmt.Println(failedQueries.Match([]byte{baseVersion, classSA, classVersion, getResp, 0x03, 0x00}, false))
	// Output:
	// false
	// true
}
