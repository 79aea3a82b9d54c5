package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/madcap-ib/madcap/internal/packet/dissect"
	"github.com/madcap-ib/madcap/internal/packet/filter"
	"github.com/madcap-ib/madcap/internal/sys/cli"
	"github.com/madcap-ib/madcap/internal/view/report"
	"github.com/madcap-ib/madcap/internal/view/store"
)

// printFlags are the flags of print, some of which the terminal UI shares.
type printFlags struct {
	input                  inputFlags
	filter                 string
	showKeys, all, twoPass bool
	fields                 []string
	count                  uint64
	color                  cli.Color
	output                 report.PacketOptions

	printed uint64
	// othersMatch says that the filter would select a packet that is not a MAD.
	othersMatch bool
}

func newPrintCommand() *cobra.Command {
	var p printFlags
	command := &cobra.Command{
		Use:   "print FILE...",
		Short: "Print the MADs in captures, as lines, fields, JSON or CSV",
		Long: `Print one line for each MAD in the captures; "-" is standard input.

Several files are merged in time order. Filters use Wireshark's syntax, and
"madview fields" lists the fields for -Y and -e.`,
		Example: `  madview print night.pcapng -Y 'error || mad.retry'
  madview print night.pcapng -Y 'node == "leaf03" && mad.attr == PortInfo' -V
  madview print night.pcapng -Y 'response' -e frame.number -e mad.latency --csv`,
		Args: needCaptures,
		RunE: p.run,
	}
	p.registerShared(command)
	flags := command.Flags()
	flags.BoolVarP(&p.output.Tree, "verbose", "V", false, "show every field")
	flags.BoolVarP(&p.output.Hex, "hex", "x", false, "show the bytes")
	flags.BoolVar(&p.output.JSON, "json", false, "write one JSON object for each MAD")
	flags.StringArrayVarP(&p.fields, "field", "e", nil, "write the values of `FIELD`, separated by tabs; may be repeated")
	flags.BoolVar(&p.output.CSV, "csv", false, "write CSV with a header, of the -e fields or of the main ones")
	flags.BoolVar(&p.output.Header, "header", false, "write the names of the -e fields first")
	flags.VarP(&p.output.Time, "time", "t", "show times as one of "+strings.Join(dissect.TimeFormats, ", "))
	flags.Var(&p.color, "color", "use colour: auto, always or never")
	flags.Uint64VarP(&p.count, "count", "c", 0, "stop after printing `N` packets")
	flags.BoolVarP(&p.twoPass, "two-pass", "2", false, "read everything first, to name nodes from the first line on and mark unanswered requests")
	_ = command.RegisterFlagCompletionFunc("field", completeField)
	_ = command.RegisterFlagCompletionFunc("time", cobra.FixedCompletions(dissect.TimeFormats, cobra.ShellCompDirectiveNoFileComp))
	return command
}

// registerShared adds the flags that choose what is shown, wherever it is shown.
func (p *printFlags) registerShared(command *cobra.Command) {
	p.input.register(command)
	flags := command.Flags()
	flags.StringVarP(&p.filter, "filter", "Y", "", "show only what matches `FILTER`")
	flags.BoolVarP(&p.showKeys, "show-keys", "K", false, "show M_Keys, SM_Keys and other keys, which are otherwise masked")
	flags.BoolVar(&p.all, "all", false, "also show packets that are not MADs")
	cli.Once(flags, "filter")
	_ = command.RegisterFlagCompletionFunc("filter", completeFilter)
}

// check completes p.output, and refuses flags that contradict each other.
func (p *printFlags) check(command *cobra.Command) error {
	o := &p.output
	o.Keys, o.Color = dissect.Keys(p.showKeys), p.color.Enabled(command.OutOrStdout())
	for _, list := range p.fields {
		for name := range strings.SplitSeq(list, ",") {
			if name = strings.TrimSpace(name); !o.Columns.Add(name) {
				return errors.New("-e: " + filter.UnknownField(name))
			}
		}
	}
	switch {
	case o.JSON && o.CSV:
		return errors.New("choose either --json or --csv")
	case (o.Tree || o.Hex) && (o.CSV || len(p.fields) > 0):
		return errors.New("-V and -x do not go with -e or --csv; for the bytes, use -e frame")
	case o.Header && (o.JSON || len(p.fields) == 0 && !o.CSV):
		return errors.New("--header needs -e, without --json")
	}
	return nil
}

// errEnough ends a scan that has printed all that was asked for.
var errEnough = errors.New("enough packets")

func (p *printFlags) run(command *cobra.Command, paths []string) error {
	selected, err := filter.Compile(p.filter)
	if err == nil {
		err = p.check(command)
	}
	if err != nil {
		return cli.Usage(err)
	}
	p.all = p.all || selected.ReadsData()
	// A failure to flush comes back from the next Write.
	flush := func() error { return nil }
	options := store.Options{Need: max(selected.Need(), p.output.Need()), BeforeWait: func() { _ = flush() }}
	if p.twoPass {
		options.Need = dissect.NeedLookahead
	}
	if cli.IsTerminal(command.OutOrStdout()) {
		options.Progress = firstPassProgress(command, options.Need)
	}
	return cli.EndQuietlyOnClosedPipe(func() error {
		return p.input.read(command, paths, options, func(captures *store.Store) error {
			if err := resolveNodes(command, selected, captures); err != nil {
				return err
			}
			defer p.mentionOtherPackets(command)
			return report.WritePackets(command.OutOrStdout(), p.output, func(out report.PacketSink) error {
				flush = out.Flush
				switch err := captures.ScanLending(out, p.printer(selected, out)); {
				case err == nil:
					warnOfUnknownNames(command, selected.UnknownOrigins(captures.Interfaces()))
				case !errors.Is(err, errEnough):
					return err
				}
				return nil
			})
		})
	})
}

// printer returns what writes the selected frames. It is not inlined, as the
// compiler would then inline nothing in the closure.
//
//go:noinline
func (p *printFlags) printer(selected *filter.Filter, out report.PacketSink) store.Visitor {
	return func(frame *dissect.Frame) error {
		if !frame.IsMAD() && !p.all {
			p.othersMatch = p.othersMatch || p.printed == 0 && selected.Match(frame)
			return nil
		}
		if !selected.Match(frame) {
			return nil
		}
		if err := out.Write(frame); err != nil {
			return err
		}
		if p.printed++; p.printed == p.count {
			return errEnough
		}
		return nil
	}
}

func (p *printFlags) mentionOtherPackets(command *cobra.Command) {
	if p.printed == 0 && p.othersMatch {
		command.PrintErrln("madview: warning: no MAD is selected, but other packets would be; add --all to see them")
	}
}

// firstPassProgress keeps the bar out of the way of lines on the same terminal.
// Of two passes, the first is half the work and prints nothing.
func firstPassProgress(command *cobra.Command, need dissect.Need) func(float64) {
	if need < dissect.NeedLookahead {
		return func(float64) {}
	}
	bar := cli.NewProgress(command.ErrOrStderr())
	return func(done float64) { bar.Update(2 * done) }
}

func completeField(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, candidate := range filter.CompleteField(typed) {
		names = append(names, cobra.CompletionWithDesc(candidate.Text, candidate.Description))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func completeFilter(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var filters []cobra.Completion
	completion := filter.Complete(typed, len(typed))
	for _, candidate := range completion.Candidates {
		filters = append(filters, cobra.CompletionWithDesc(typed[:completion.Start]+candidate.Text, candidate.Description))
	}
	return filters, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
