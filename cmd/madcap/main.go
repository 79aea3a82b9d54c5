// Command madcap captures InfiniBand management datagrams (MADs) and prints
// them or writes them to pcapng.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/madcap-ib/madcap/internal/cli"
)

func main() {
	os.Exit(cli.Execute(newRootCommand()))
}

func newRootCommand() *cobra.Command {
	root := newCaptureCommand()
	return root
}
