package study

import (
	"context"
	"errors"
	"fmt"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics"
	"github.com/mixaudit/mixaudit/metrics/study/internal/knowledge"
	"github.com/mixaudit/mixaudit/trace"
)

// Known says what the observers know before they watch. They get it as a
// [trace.Knowledge]. A pair that they know to be real is left out of every score.
type Known struct {
	// Share of the real pairs, from 0 to below 1, is drawn at random. With one seed, a
	// larger share holds the smaller.
	Share float64

	// Pairs are known by name. If some of them exchange no message in the window, the
	// observer cannot tell which, so all of them count as Candidates.
	Pairs []trace.NamedPair

	// Candidates may talk, as the pairs of an address book may. They are still scored.
	Candidates []trace.NamedPair
}

func (k Known) isSet() bool { return k.Share != 0 || len(k.Pairs)+len(k.Candidates) > 0 }

// KnownPairs counts what the observers knew.
type KnownPairs struct {
	Pairs          int `json:"pairs"` // real, and left out of the scores
	Candidates     int `json:"candidates"`
	RealCandidates int `json:"real_candidates"` // of those
}

// know gives the observers their knowledge, and takes the known pairs out of the
// scope. own holds the messages that would otherwise be scored.
func (a *auditor) know(k Known, own *trace.Truth) error {
	a.result.Truth = own
	if !k.isSet() && a.options.Knowledge == nil {
		return nil
	}
	told, err := a.knowledge(k, own)
	if err != nil {
		return err
	}
	if d := a.result.Deployment; d != nil && d.Shortcut {
		a.doubts = append(a.doubts, "the replay of the network kept only the messages that an observer who knows no pairs could find")
	}
	a.options.Knowledge, a.scope.Without = told, told.Known
	if a.result.Truth = a.scope.Truth(own); a.result.Truth.Len() == 0 {
		return errors.New("the observer knows every real pair, so none is left to score; to have them scored, give them as candidates")
	}
	a.result.Known = &KnownPairs{
		Pairs:      len(own.Pairs()) - len(a.result.Truth.Pairs()),
		Candidates: len(told.Candidates), RealCandidates: knowledge.CountReal(told.Candidates, a.whole),
	}
	return nil
}

func (a *auditor) knowledge(k Known, own *trace.Truth) (*trace.Knowledge, error) {
	if !(k.Share >= 0 && k.Share < 1) {
		return nil, fmt.Errorf("Known.Share is %v: want at least 0 and below 1", k.Share)
	}
	frame := own.Frame()
	if err := a.options.Knowledge.Check(frame); err != nil {
		return nil, err
	}
	all, strangers := frame.Knowledge(k.Pairs, k.Candidates)
	if named := len(k.Pairs) + len(k.Candidates); named > 0 && strangers == named {
		return nil, fmt.Errorf("none of the %s that the observer knows is between two users of the window", words.Count(named, "pair"))
	} else if strangers > 0 {
		a.notef("%d of the %s that the observer knows name a user who has no part in the window, and are ignored.", strangers, words.Count(named, "pair"))
	}
	if given := a.options.Knowledge; given != nil {
		all.Known, all.Candidates = knowledge.Union(all.Known, given.Known), knowledge.Union(all.Candidates, given.Candidates)
	}
	if silent := len(all.Known) - knowledge.CountReal(all.Known, a.whole); silent > 0 {
		a.notef("%d of the %s exchange no message in the window. So the observer takes all of them as candidates, and they are scored.", silent, words.Count(len(all.Known), "known pair"))
		all = knowledge.AsCandidates(all)
	}
	all.Known = knowledge.Union(all.Known, knowledge.Draw(k.Share, own, a.whole, a.result.Seed))
	return all, nil
}

// ignoreKnowledge reruns the best and the strongest estimators as if they knew nothing.
// Known pairs no longer count towards the precision, so the rest are harder to name at 90%,
// and candidates may mislead. So knowledge could seem to protect. An observer can always
// ignore it, and each score becomes the better of the two.
func (a *auditor) ignoreKnowledge(ctx context.Context, estimators []Estimator) {
	r := &a.result
	best := r.best(estimators)
	for i, e := range estimators {
		if a.options.Knowledge == nil || r.Scores[i].Refusal != "" || i != best && e.Strength < Strongest {
			continue
		}
		if err := a.scoreUninformed(ctx, e, &r.Scores[i]); err != nil {
			a.doubts = append(a.doubts, fmt.Sprintf("%s gave no result without its knowledge (%s)", e.Name, words.Reason(err)))
		}
	}
}

func (a *auditor) scoreUninformed(ctx context.Context, e Estimator, score *EstimatorScore) error {
	estimates, err := e.Estimate(ctx, a.result.Observed, a.uninformed())
	if err != nil {
		return err
	}
	ranking, err := a.rankUninformed(ctx, e, estimates)
	if err != nil {
		return err
	}
	if ranking.Exposure().Share > score.Exposure.Share {
		a.rank(score, ranking)
		a.notef("%s names more if it ignores what it knows. Its exposure is from that list, whose precision counts any known pairs that it finds again.", e.Name)
	}
	attributed, err := ifDefined(metrics.Attributed(ctx, estimates, a.result.Truth))
	if attributed != nil && score.Attributed != nil {
		*score.Attributed = max(*score.Attributed, *attributed)
	}
	return err
}

// raiseCeiling returns the higher of a ceiling and the one that is reached without knowledge.
func (a *auditor) raiseCeiling(ctx context.Context, e Estimator, informed metrics.Exposure) (metrics.Exposure, error) {
	if a.options.Knowledge == nil {
		return informed, nil
	}
	estimates, err := e.Ceiling.FromTruth(ctx, a.result.Observed, a.whole, a.uninformed())
	if err != nil {
		return informed, err
	}
	ranking, err := a.rankUninformed(ctx, e, estimates)
	if err != nil || ranking.Exposure().Share <= informed.Share {
		return informed, err
	}
	return ranking.Exposure(), nil
}

func (a *auditor) uninformed() trace.Options {
	opt := a.options
	opt.Knowledge = nil
	return opt
}

// rankUninformed cuts the ranking of all pairs, and only then leaves out the known ones.
func (a *auditor) rankUninformed(ctx context.Context, e Estimator, estimates trace.Estimates) (*metrics.Ranking, error) {
	ranking, err := metrics.Scope{Senders: a.scope.Senders}.Rank(ctx, estimates, a.result.Observed, a.whole, e.MaxPairs, a.uninformed())
	if err != nil || len(a.scope.Without) == 0 {
		return ranking, err
	}
	return ranking.Without(a.scope.Without)
}

// premise opens a finding with what was known.
func (k *KnownPairs) premise() (text string) {
	if k != nil && k.Pairs > 0 {
		text = fmt.Sprintf("The observer already knows %s, which no figure counts. ", words.Count(k.Pairs, "real pair"))
	}
	if k != nil && k.Candidates > 0 {
		text += fmt.Sprintf("The observer has a list of %s, of which %d talked. ", words.Count(k.Candidates, "candidate pair"), k.RealCandidates)
	}
	return text
}

// noun is what a finding calls a pair that is scored.
func (k *KnownPairs) noun() string {
	if k != nil && k.Pairs > 0 {
		return "other pair"
	}
	return "pair"
}
