package diagnose

import "github.com/madcap-ib/madcap/internal/analyze"

// Diagnoser runs the rules over what an Analyzer finds.
type Diagnoser struct{}

// Attach starts a diagnosis. Call it before the first frame.
func Attach(*analyze.Analyzer) *Diagnoser { return new(Diagnoser) }

// Findings returns the findings so far, worst first.
func (*Diagnoser) Findings() []Finding { return nil }
