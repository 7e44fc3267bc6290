package main

import (
	"io"

	"github.com/mixaudit/mixaudit/examples/internal/cli"
	"github.com/mixaudit/mixaudit/internal/atomicfile"
	"github.com/mixaudit/mixaudit/netsim"
)

// saved holds the files to which the first run is written.
type saved struct{ counts, frames, truth *string }

func addSaved(f *cli.Flags) saved {
	return saved{
		counts: f.Output("save-observed", "", "write the first run's link counts to this `file`"),
		frames: f.Output("save-frames", "", "write the first run's frames to this `file`; it needs a radio"),
		truth:  f.Output("save-truth", "", "write the first run's real flows to this `file`"),
	}
}

// check finds out before a long run that it will have no frames.
func (s saved) check(scenario netsim.Scenario) error {
	if *s.frames != "" && scenario.Medium == nil {
		return cli.Usagef("-save-frames needs -radio: the paper's model has only link counts, for -save-observed")
	}
	return nil
}

func (s saved) write(run netsim.Run) error {
	run.Truth.Lost, run.Truth.LostKnown = run.Cost.Undelivered, true
	for _, file := range []struct {
		path  string
		write func(io.Writer) error
	}{
		{*s.counts, func(w io.Writer) error { return netsim.WriteObserved(w, run.Observed) }},
		{*s.frames, func(w io.Writer) error { return netsim.WriteFrames(w, run.Observed) }},
		{*s.truth, func(w io.Writer) error { return netsim.WriteTruth(w, run.Observed.Topology(), run.Truth) }},
	} {
		if file.path != "" {
			if err := atomicfile.Write(file.path, file.write); err != nil {
				return err
			}
		}
	}
	return nil
}
