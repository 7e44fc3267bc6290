package study

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/mixaudit/mixaudit/internal/memory"
	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study/internal/window"
	"github.com/mixaudit/mixaudit/trace"
)

// An EstimatorScore is one estimator's part of an audit. A score that is
// undefined, or was not asked for, is nil.
type EstimatorScore struct {
	Name    string `json:"name"`
	Refusal string `json:"refusal,omitempty"` // if not empty, why there are no scores
	Trained bool   `json:"trained"`           // on the log outside the window

	// Over all pairs.
	Exposure    *metrics.Exposure       `json:"exposure"`
	Attributed  *float64                `json:"attributed"`
	ByVolume    []metrics.Band          `json:"by_volume,omitempty"`
	MostExposed []metrics.ExposedSender `json:"most_exposed,omitempty"` // ten at most
	Calibration []metrics.Bin           `json:"calibration,omitempty"`
	Ranking     *metrics.Ranking        `json:"-"`

	// Over at most 200 of each kind of pair, the same for every estimator.
	Conversations *PairScores `json:"conversations"`
	Silent        *PairScores `json:"silent"`

	// Detection is the share of those pairs' epochs with at least the threshold of
	// messages that are found at 1% false positives, and ROC is the whole curve.
	Detection *float64           `json:"detection"`
	ROC       []metrics.ROCPoint `json:"-"`
}

// PairScores rate the estimates of one kind of pair, epoch by epoch.
type PairScores struct {
	Error     metrics.Mean           `json:"squared_error"` // in an epoch, with a bootstrap interval over pairs
	ByEpoch   metrics.Box            `json:"by_epoch"`
	ByTrace   metrics.Box            `json:"by_trace"`
	Intervals *metrics.IntervalScore `json:"intervals"`
	Outcomes  []metrics.Outcome      `json:"-"` // each pair's series and truth
}

// score returns the estimator as it ran, trained or not, and its score.
func (a *auditor) score(ctx context.Context, e Estimator, part int) (Estimator, EstimatorScore) {
	score := EstimatorScore{Name: e.Name}
	err := a.train(ctx, &e, &score)
	if err == nil {
		err = a.measure(ctx, e, part, &score)
	}
	if errors.Is(err, memory.ErrTooLittle) {
		a.failure = fmt.Errorf("%s: %w", e.Name, err)
	}
	if err != nil {
		return e, EstimatorScore{Name: e.Name, Refusal: words.Reason(err)}
	}
	return e, score
}

func (a *auditor) train(ctx context.Context, e *Estimator, score *EstimatorScore) error {
	trainer, ok := e.Estimator.(trace.Trainer)
	if !ok || a.log == nil {
		return nil
	}
	other, messages, err := window.Outside(a.log, a.result.Window)
	if err != nil {
		return err
	}
	var trained trace.Estimator
	if err = trace.ErrTooLittleData; len(other) > 0 {
		trained, err = trainer.Train(ctx, other)
	}
	switch {
	case errors.Is(err, trace.ErrTooLittleData):
		a.notef("%s kept its preset: the log has too little data outside the window to train it.", e.Name)
	case err != nil:
		return err
	case trained == nil:
		return errors.New("training returned no estimator")
	case reflect.DeepEqual(trained, e.Estimator) && reflect.TypeOf(trained).Kind() != reflect.Pointer:
		a.notef("%s kept the model that it was given.", e.Name)
	default:
		a.notef("%s was trained on %d messages from outside the window.", e.Name, messages)
		e.Estimator, score.Trained = trained, true
	}
	return nil
}

func (a *auditor) measure(ctx context.Context, e Estimator, part int, score *EstimatorScore) error {
	o, truth, opt := a.result.Observed, a.result.Truth, a.options
	ranked := 60 // from this percentage on; many estimators work only when asked about a pair
	if e.Strength >= Strongest {
		ranked = 95
	}
	if part < a.progress.Parts()-2 {
		opt.Progress = a.progress.Within(part, 0, ranked)
	}
	estimates, err := e.Estimate(ctx, o, opt)
	if err != nil {
		return err
	}
	if opt.Progress != nil {
		opt.Progress = a.progress.Within(part, ranked, 100)
	}
	ranking, err := a.scope.Rank(ctx, estimates, o, truth, e.MaxPairs, opt)
	if err != nil {
		return err
	}
	a.rank(score, ranking)
	if score.Attributed, err = ifDefined(metrics.Attributed(ctx, estimates, truth)); err != nil || a.exposureOnly {
		return err
	}
	score.Calibration, _ = ranking.Calibration() // fails only by being undefined

	var listed []metrics.Outcome
	for _, kind := range []struct {
		pairs  []trace.Pair
		scores **PairScores
	}{{a.conversations, &score.Conversations}, {a.silent, &score.Silent}} {
		outcomes, err := metrics.Outcomes(ctx, estimates, truth, kind.pairs, a.options)
		if err != nil {
			return err
		}
		if *kind.scores, err = ifDefined(scorePairs(outcomes, a.result.Seed)); err != nil {
			return err
		}
		listed = append(listed, outcomes...)
	}
	if score.Detection, err = ifDefined(metrics.Detection(listed, opt.Threshold, 0.01)); score.Detection != nil {
		score.ROC, err = metrics.ROC(listed, opt.Threshold)
	}
	return err
}

// rank fills in the scores that say which pairs are named.
func (a *auditor) rank(score *EstimatorScore, ranking *metrics.Ranking) {
	score.Ranking, score.Exposure, score.ByVolume = ranking, new(ranking.Exposure()), ranking.ByVolume()
	if !a.exposureOnly {
		senders := ranking.Senders()
		score.MostExposed = senders[:min(len(senders), 10)]
	}
}

func scorePairs(outcomes []metrics.Outcome, from uint64) (PairScores, error) {
	s := PairScores{Outcomes: outcomes}
	byEpoch, err := metrics.EpochErrors(outcomes)
	if err != nil {
		return s, err
	}
	byTrace, err := metrics.TraceErrors(outcomes)
	if err != nil {
		return s, err
	}
	if s.ByEpoch, err = metrics.BoxOf(byEpoch); err != nil {
		return s, err
	}
	if s.ByTrace, err = metrics.BoxOf(byTrace); err != nil {
		return s, err
	}
	for i, o := range outcomes {
		byTrace[i] /= float64(len(o.Truth))
	}
	if s.Error, err = metrics.Bootstrap(byTrace, from); err != nil {
		return s, err
	}
	s.Intervals, err = ifDefined(metrics.Intervals(outcomes))
	return s, err
}

// ifDefined turns a metric that is undefined into nil, and no error.
func ifDefined[T any](metric T, err error) (*T, error) {
	if errors.Is(err, metrics.ErrUndefined) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &metric, nil
}

// silence is the baseline: the guess that nobody wrote to anybody.
type silence struct{ epochs int }

func (silence) Estimate(_ context.Context, o *trace.Observed, _ trace.Options) (trace.Estimates, error) {
	return silence{o.Frame().Epochs}, nil
}

func (s silence) Pair(context.Context, trace.Pair) (trace.Series, error) {
	return trace.Series{Mean: make([]float64, s.epochs)}, nil
}

func (silence) Receivers(trace.Sender) []trace.Receiver { return nil }
