package main

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/mixaudit/mixaudit/examples/internal/cli"
	"github.com/mixaudit/mixaudit/examples/internal/mixflags"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/metrics/study/catalog"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
)

const aboutMix = `Finds the cheapest mix and cover traffic that keep the exposure of a log under a target.
LOG is a table of sender, receiver and time. With no LOG it uses a built-in synthetic one.
With -mix it scores those mixes, at every combination of the cover rates given, and no others.
With -system it varies that system's send rate, fill, delay and mailbox, unless you list values of your own.

For a mesh, see: tune -topology FILE -h`

func tuneMix(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	var scope catalog.MixScope
	flags := cli.NewFlags("tune [flags] [LOG]", aboutMix, stdout)
	common := addShared(flags, args, "4 on each window")
	exposure := share(flags, "max-exposure", "target: the most exposure at the window's end, as a `share` (default 10%)")
	messages := share(flags, "max-messages", "target: the most messages that the named pairs may carry, as a `share` (default: -max-exposure)")
	worstTenth := share(flags, "max-worst-tenth", "target: the most contacts named for the worst tenth of users, as a `share` (default: no limit)")
	advantage := share(flags, "max-advantage", "target: the most advantage of any observer that the guarantee may allow, as a `share`")
	flags.Float64Var(&scope.Guarantee.Epsilon, "max-epsilon", 0, "target: the most `epsilon` that the guarantee may have")
	mixflags.Guarantee(flags, &scope.Guarantee.Query)
	readKnown := mixflags.Known(flags)
	var population int
	mixflags.Population(flags, &population)
	delay := flags.Duration("max-delay", 0, "longest mean `delay`, such as 12h (default: no limit)")
	also := flags.Strings("also", "", "`names` of further estimators, from "+strings.Join(catalog.EstimatorNames(), ", "))
	readLog := mixflags.Log(flags)
	mixflags.Window(flags, &scope.Window)
	flags.DurationVar(&scope.Idle, "idle", trace.DefaultIdle, "`time` for which a sender sends cover after a real message")
	flags.BoolVar(&scope.AlwaysOnline, "always-online", false, "senders never go offline, which real clients do")
	system := mixflags.NewSystem(flags)
	ownSettings := addOwnMixes(flags, system)
	files, err := flags.Parse(args, 0, 1)
	if err != nil {
		return err
	}
	if scope.Idle == 0 {
		return cli.Usagef("-idle must be longer than 0")
	}
	if flags.IsSet("max-delay") && *delay == 0 {
		return cli.Usagef("-max-delay must be longer than 0")
	}
	scope.Guarantee.Advantage = *advantage
	if _, err := scope.Guarantee.Normal(); err != nil || flags.IsSet("max-epsilon") && scope.Guarantee.Epsilon == 0 {
		return cli.Usagef("-max-advantage must be below 100%%, and -max-epsilon above 0 and at most 300")
	}
	if scope.Guarantee.IsSet() && !scope.AlwaysOnline {
		return cli.Usagef("a guarantee needs -always-online: where senders go offline, a message may meet no dummy at all")
	}
	known, err := readKnown()
	if err != nil {
		return err
	}
	online := trace.Cover{Idle: scope.Idle, AlwaysOnline: scope.AlwaysOnline}
	own, err := ownSettings(online)
	if err == nil && own == nil {
		scope.System, err = system.Apply(study.MixSetting{Cover: online})
	}
	if err != nil {
		return err
	}
	var more []study.Estimator
	if len(*also) > 0 {
		if more, err = catalog.Estimators(*also...); err != nil {
			return cli.Usagef("%w", err)
		}
	}
	log, err := readLog(ctx, files, stderr)
	if err != nil {
		return err
	}

	search, err := catalog.MixSearch(log, scope)
	if err != nil {
		return err
	}
	search.MaxExposure, search.MaxMessages, search.MaxDelay, search.SearchOptions = *exposure, *messages, *delay, common.options
	search.MaxWorstTenth, search.Known, search.Population = *worstTenth, known, population
	search.Estimators = besides(search.Estimators, more, func(e study.Estimator) string { return e.Name })
	search.SecondOpinions = slices.DeleteFunc(search.SecondOpinions, func(e study.Estimator) bool { return slices.Contains(*also, e.Name) })
	if own != nil {
		search.Ladders = study.Separately(own...)
	}
	search.Progress = cli.Progress(stderr, "searching")
	result, err := search.Run(ctx)
	if err != nil {
		return system.Explain(err)
	}
	var caveats []string
	if len(files) == 0 {
		caveats = append(caveats, mixflags.Synthetic)
	}
	return write(common, stdout, stderr, result, result.Tuning, caveats...)
}

// addOwnMixes defines the flags that list settings. Once they are parsed, the
// result returns every combination, or nil if none was listed.
func addOwnMixes(f *cli.Flags, system *mixflags.System) func(online trace.Cover) ([]study.MixSetting, error) {
	const each = ", in packets a second for each sender who is online"
	mixes := cli.List(f, "mix", "", "your own `mixes` to search, such as "+catalog.MixForms, catalog.Mix)
	kinds := []struct {
		rates *[]float64
		set   func(*trace.Cover, float64)
	}{
		{f.Floats("drop", "0", "with -mix: `rates` of dummies that the mix drops"+each), func(c *trace.Cover, r float64) { c.Drop = r }},
		{f.Floats("deliver", "0", "with -mix: `rates` of dummies to random receivers"+each), func(c *trace.Cover, r float64) { c.Deliver = r }},
		{f.Floats("loop", "0", "with -mix: `rates` of dummies that come back to their sender"+each), func(c *trace.Cover, r float64) { c.Loop = r }},
		{f.Floats("pad", "0", "with -mix: constant `rates` to which sending is padded"+each), func(c *trace.Cover, r float64) { c.Pad = r }},
		{f.Floats("send", "0", "with -mix: `rates` of Poisson slots"+each), func(c *trace.Cover, r float64) { c.Send = r }},
	}
	fills := cli.List(f, "fill", "drop", "with -send: `kinds` of dummy in an empty slot: drop, loop or deliver", func(text string) (fill trace.Fill, err error) {
		err = fill.UnmarshalText([]byte(text))
		return fill, err
	})
	return func(online trace.Cover) (settings []study.MixSetting, err error) {
		if len(*mixes) == 0 && slices.ContainsFunc([]string{"drop", "deliver", "loop", "pad", "send", "fill"}, f.IsSet) {
			if !f.IsSet("system") {
				return nil, cli.Usagef("-drop, -deliver, -loop, -pad, -send and -fill need -mix or -system")
			}
			*mixes = []mix.Mix{nil} // the system's own
		}
		if f.IsSet("fill") && !f.IsSet("send") && !f.IsSet("system") {
			return nil, cli.Usagef("-fill needs -send")
		}
		for _, m := range *mixes {
			for _, online.Fill = range *fills {
				settings = append(settings, study.MixSetting{Mix: m, Cover: online})
			}
		}
		for _, kind := range kinds {
			if len(settings)*len(*kind.rates) > study.MaxSearchSettings {
				return nil, cli.Usagef("the flags give more than the limit of %d settings", study.MaxSearchSettings)
			}
			var varied []study.MixSetting
			for _, s := range settings {
				for _, rate := range *kind.rates {
					kind.set(&s.Cover, rate)
					if _, err := (trace.Public{Cover: s.Cover}).Normal(); err != nil {
						return nil, cli.Usagef("%s: %w", mix.Name(s.Mix), err)
					}
					varied = append(varied, s)
				}
			}
			settings = varied
		}
		// Without slots, one fill is as another.
		settings = slices.DeleteFunc(settings, func(s study.MixSetting) bool {
			return f.IsSet("send") && s.Cover.Send == 0 && s.Cover.Fill != (*fills)[0]
		})
		for i, s := range settings {
			if settings[i], err = system.Apply(s); err != nil {
				return nil, err
			}
		}
		return settings, nil
	}
}
