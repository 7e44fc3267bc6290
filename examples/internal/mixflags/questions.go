package mixflags

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mixaudit/mixaudit/examples/internal/cli"
	"github.com/mixaudit/mixaudit/metrics/guarantee"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/trace"
)

// Known defines -known and -candidates. Once the flags are parsed, the result reads their files.
func Known(f *cli.Flags) func() (study.Known, error) {
	var share float64
	var file string
	f.Func("known", "the `pairs` that the observer already knows, which are not scored: a share of the real ones, such as 50%, or a file of sender,receiver",
		func(text string) (err error) {
			if _, notNumber := strconv.ParseFloat(text, 64); notNumber != nil && text != "" && !strings.HasSuffix(text, "%") {
				share, file = 0, text
			} else if share, err = parseShare(text); err != nil || share == 1 {
				return errors.New("want a file, or a share below 100%, such as 50%")
			}
			return nil
		})
	candidates := f.String("candidates", "", "`file` of sender,receiver: pairs that the observer thinks likely, such as an address book. They are still scored")
	return func() (k study.Known, err error) {
		if k.Share = share; file != "" {
			if k.Pairs, err = trace.ReadPairs(file); err != nil {
				return k, err
			}
		}
		if f.IsSet("candidates") {
			k.Candidates, err = trace.ReadPairs(*candidates)
		}
		return k, err
	}
}

// Population defines -population.
func Population(f *cli.Flags, users *int) {
	const most = 10_000_000_000
	f.Func("population", "hide the log's users among this `number` of users in all, who behave like them", func(text string) (err error) {
		if *users, err = strconv.Atoi(strings.NewReplacer(",", "", "_", "").Replace(text)); err != nil || *users < 1 || int64(*users) > most {
			return errors.New("want a number of users, such as 100000")
		}
		return nil
	})
}

// Guarantee defines -guarantee-messages and -guarantee-delta.
func Guarantee(f *cli.Flags, q *guarantee.Query) {
	f.Func("guarantee-messages", "`number` of messages to one receiver that the guarantee covers (default 1)", func(text string) (err error) {
		if q.Messages, err = parseCount(text); err != nil || q.Messages > guarantee.MaxMessages {
			return fmt.Errorf("want a number from 1 to %d", guarantee.MaxMessages)
		}
		return nil
	})
	f.Func("guarantee-delta", "the `delta` at which the guarantee gives its epsilon (default 1e-6)", func(text string) (err error) {
		if q.Delta, err = parseNumber(text); err == nil {
			_, err = guarantee.Query{Delta: q.Delta}.Normal()
		}
		if err != nil || q.Delta == 0 {
			return errors.New("want a number from 1e-12 to below 1")
		}
		return nil
	})
}

// Design defines the flags that describe a system: its mix, cover traffic and network.
// Once the flags are parsed, apply puts them in the config.
func Design(f *cli.Flags, c *study.AuditConfig) (system *System, apply func() error) {
	Mix(f, &c.Mix)
	Cover(f, &c.Cover)
	system = NewSystem(f)
	return system, func() error {
		setting, err := system.Apply(study.MixSetting{Mix: c.Mix, Cover: c.Cover})
		c.Mix, c.Cover, c.Network = setting.Mix, setting.Cover, setting.Network
		return err
	}
}
