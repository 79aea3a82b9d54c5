//go:build man

package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/madcap-ib/madcap/internal/sys/text"
)

// addManCommand adds "man DIR", with which the packages get their manual pages.
func addManCommand(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use:    "man DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			helpToMarkdown(root)
			header := &doc.GenManHeader{Section: "1", Source: "madcap " + Version(), Manual: "madcap manual"}
			return doc.GenManTree(root, header, args[0])
		},
	})
}

var indentedLines = text.Pattern(`(?m)(^[ \t]+.*\n?)+`)

// helpToMarkdown keeps the indented tables in help texts from being reflowed.
func helpToMarkdown(command *cobra.Command) {
	command.DisableAutoGenTag = true
	command.Long = indentedLines().ReplaceAllStringFunc(command.Long, func(table string) string {
		return "\n```\n" + strings.TrimSuffix(table, "\n") + "\n```\n"
	})
	for _, child := range command.Commands() {
		helpToMarkdown(child)
	}
}
