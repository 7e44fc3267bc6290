package matching

import (
	"context"
	"slices"
	"sync"

	"github.com/mixaudit/mixaudit/internal/memory"
	"github.com/mixaudit/mixaudit/internal/parallel"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
)

// A sampler runs the chains of one problem.
type sampler struct {
	*problem
	plan
	model     Model
	warm, own [2]*prior // for the even chains and the odd
	knowledge trace.Knowledge
	starter   *starter // nil if chains find their own way
	truth     []int32  // each input's true output, if the chains start from it
}

// Sample draws matchings from the posterior. The time taken is in step with the
// effort, for which 0 means 1.
func Sample(ctx context.Context, o *trace.Observed, model Model, effort float64, opt trace.Options) (*Posterior, error) {
	return sample(ctx, o, nil, model, effort, opt)
}

// SampleFromTruth is [Sample] with every chain started from the true matching. Where it
// finds more, the truth is a mode that the search has missed.
func SampleFromTruth(ctx context.Context, o *trace.Observed, truth *trace.Truth, model Model, effort float64, opt trace.Options) (*Posterior, error) {
	return sample(ctx, o, truth, model, effort, opt)
}

func sample(ctx context.Context, o *trace.Observed, truth *trace.Truth, model Model, effort float64, opt trace.Options) (*Posterior, error) {
	opt, err := opt.Normal()
	if err != nil {
		return nil, err
	}
	if effort, err = NormalEffort(effort); err != nil {
		return nil, err
	}
	p, err := newProblem(ctx, o, !model.static, opt.Workers)
	if err != nil {
		return nil, err
	}
	if err := opt.Knowledge.Check(o.Frame()); err != nil {
		return nil, err
	}
	r := p.findRounds()
	if p.joined && p.delay.Flushes() && steadyLoops(o.Public()) {
		r.cancelLoops(p.nodes)
	}
	s := &sampler{problem: p, plan: newPlan(p, r.anonymity, effort), model: model}
	for k := range s.own {
		s.warm[k], s.own[k] = model.priors(p, k)
	}
	if k := opt.Knowledge; k != nil {
		s.knowledge.Known = k.Known
		s.knowledge.Candidates = slices.Compact(slices.SortedFunc(slices.Values(k.Candidates), trace.Pair.Compare))
	}
	if truth != nil {
		s.truth, s.plan = p.trueMates(truth, seed.Rand(opt.Seed, "truth")), s.fromTruth()
	} else if r.anonymity > leastAnonymity && !p.mostlyDoubtful() {
		if s.starter, err = newStarter(ctx, o, p, r, s.chains, opt); err != nil {
			return nil, err
		}
	}
	draws, err := s.runAll(ctx, opt)
	if err != nil {
		return nil, err
	}
	memory.Reclaim(p.garbage())
	post, err := summarise(ctx, o, draws, opt)
	if err != nil {
		return nil, err
	}
	post.listed = len(s.knowledge.Candidates) > 0
	post.cursory = r.anonymity > hugeAnonymity && s.chains <= fewChains
	if s.starter != nil && !model.static {
		post.believed = s.starter.contacts()
	}
	return post, nil
}

// runAll runs the chains that try the starts, and then the rest.
func (s *sampler) runAll(ctx context.Context, opt trace.Options) (*store, error) {
	draws := newStore(s.problem, s.plan)
	var mu sync.Mutex
	done := 0
	swept := func() {
		mu.Lock()
		defer mu.Unlock()
		if done++; opt.Progress != nil {
			opt.Progress(done, s.chains*s.sweeps)
		}
	}
	first := 0
	if s.starter != nil && s.chains > trials {
		first = trials
		scores, err := parallel.Map(ctx, trials, opt.Workers, nil, func(ctx context.Context, k int) (float64, error) {
			c, err := s.run(ctx, opt.Seed, k, draws, swept)
			if err != nil {
				return 0, err
			}
			return c.logPrior(s.own[0]) / (c.rate.links() + 1), nil
		})
		if err != nil {
			return nil, err
		}
		s.starter.judge(scores)
	}
	return draws, parallel.For(ctx, s.chains-first, opt.Workers, nil, func(ctx context.Context, k int) error {
		_, err := s.run(ctx, opt.Seed, first+k, draws, swept)
		return err
	})
}

// run keeps one chain's draws, and returns it as it ended.
func (s *sampler) run(ctx context.Context, base uint64, number int, draws *store, swept func()) (*chain, error) {
	c, err := s.begin(ctx, base, number)
	for sweep := 0; sweep < s.sweeps && err == nil; sweep++ {
		if err = s.advance(ctx, c, s.own[number%2], sweep); sweep >= s.sweeps-s.draws {
			draws.keep(number*s.draws+s.sweeps-1-sweep, c.mate[out])
		}
		swept()
	}
	return c, err
}

// begin returns a chain with its hints and its first matching.
func (s *sampler) begin(ctx context.Context, base uint64, number int) (*chain, error) {
	var from start
	if s.starter != nil {
		var err error
		if from, err = s.starter.start(ctx, number); err != nil {
			return nil, err
		}
		if s.garbage() > memory.Much { // so belief propagation and the chains take turns with the memory
			if _, err = s.starter.beliefs(); err != nil {
				return nil, err
			}
			memory.Reclaim(s.garbage())
		}
	}
	contacts, knowledge := s.drawContacts(s.knowledge, seed.Rand(base, "contacts", number))
	c := newChain(s.warm[number%2], len(knowledge.Known)+len(knowledge.Candidates)+len(from.pseudocounts), seed.Source(base, "matching", number))
	if s.model.static {
		c.rate.scale, c.rate.offset, c.rate.fixed = 1, firstConcentration, true
	}
	c.knowledge, c.pace.worms = knowledge, s.work
	for _, p := range from.pseudocounts {
		c.pin(p.nodes[in], p.nodes[out]).pseudocount += p.messages
	}
	c.scatterCommunities()
	switch {
	case s.truth == nil:
		c.adopt(s.firstMates(contacts, from.hints, c.rng))
	case len(s.knowledge.Known)+len(s.knowledge.Candidates) > 0: // which may tell exchangeable users apart
		c.adopt(s.truth)
	default:
		c.adopt(s.relabel(s.truth, c.rng))
	}
	return c, nil
}

// advance makes one sweep. All that adapts is fixed before the first draw.
func (s *sampler) advance(ctx context.Context, c *chain, own *prior, sweep int) error {
	c.perPseudocount = float32(pseudocountWeight * max(1-float64(sweep)/float64(max(s.warmUp, 1)), 0))
	if !s.model.static { // whose weights are of the whole window, and not of a slot
		c.perPseudocount /= float32(s.slots)
		if sweep == s.warmUp {
			c.use(own)
		}
		c.regroup()
	}
	if sweep <= s.sweeps-s.draws {
		s.adapt(c, sweep)
	}
	return c.sweep(ctx)
}

func (s *sampler) adapt(c *chain, sweep int) {
	if len(c.knowledge.Known)+len(c.knowledge.Candidates) > 0 {
		c.believe(&c.knowledge)
	}
	if sweep == 0 {
		return
	}
	if c.pace.adjust(s.work); s.model.static {
		c.concentrate()
	} else {
		c.rate.calibrate(s.problem)
	}
}
