package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestExitStatus(t *testing.T) {
	tests := []struct {
		name   string
		args   []string
		result error
		status int
		output string
	}{
		{"success", []string{"run"}, nil, 0, ""},
		{"failure", []string{"run"}, errors.New("disk full"), 1, "tool: disk full\n"},
		{"reported", []string{"run"}, ErrReported, 1, ""},
		{"bad value", []string{"run"}, Usagef("port %d is too high", 300), 2, "tool: port 300 is too high\n"},
		{"unknown flag", []string{"run", "--fast"}, nil, 2, "tool: unknown flag: --fast\nRun 'tool run --help' for usage.\n"},
		{"version", []string{"version"}, nil, 0, versionLine("tool")},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var output strings.Builder
			root := &cobra.Command{Use: "tool"}
			root.AddCommand(&cobra.Command{Use: "run", RunE: func(*cobra.Command, []string) error { return test.result }})
			root.SetArgs(test.args)
			root.SetOut(&output)
			root.SetErr(&output)
			if status := Execute(root); status != test.status || output.String() != test.output {
				t.Errorf("status %d, output %q; want %d, %q", status, output.String(), test.status, test.output)
			}
		})
	}
}
