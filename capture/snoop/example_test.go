package snoop_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/madcap-ib/madcap/capture"
	"github.com/madcap-ib/madcap/capture/snoop"
)

// This prints the subnet administration traffic of one port for ten seconds.
func Example() {
	agent, err := snoop.Register(&snoop.Config{
		Device: "mlx5_0",
		Port:   1,
		Filter: capture.Filter{Class: 0x03},
		Notify: func(message string) { log.Print(message) },
	})
	if err != nil {
		log.Print(err)
		return
	}
	defer agent.Close()
	time.AfterFunc(10*time.Second, func() { _ = agent.Unregister() }) // Close reports any error

	var mad snoop.MAD
	for {
		if err := agent.Receive(context.Background(), &mad); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			log.Print(err)
			return
		}
		fmt.Printf("%v, LID %d to %d, %s: %x\n", mad.Kind, mad.Address.SLID, mad.Address.DLID, mad.Comm, mad.Data)
	}
	fmt.Println(agent.Drops(), "dropped")
}
