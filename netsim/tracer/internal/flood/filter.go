package flood

import (
	"context"
	"math"
	"slices"

	"github.com/mixaudit/mixaudit/netsim"
	"github.com/mixaudit/mixaudit/netsim/internal/mac"
)

// A track is a flood that may exist, while it spreads.
type track struct {
	*origin
	views []*view
	data  float64 // the probability that it is data if it does
	// The odds and the probability that it exists, and when all its views were last brought up to date.
	odds, exists, updated float64
	last                  float64 // the time of its last likely frame
	relayed               float64 // the probability that its source heard it relayed
	retired               bool
}

// A view is one device's part in a track, given that the flood exists. Its weights
// are joint with what the device has sent, relative to that having other causes.
type view struct {
	*track
	device netsim.Device
	// The weights of not having heard the flood, and of having nothing more to do.
	unheard, done float64
	copies        []heardCopy
	// The prior probability that the device is the destination, and the weight of its answers.
	destination, answered float64

	factor  float64 // in the track's likelihood, as last computed
	settled bool    // time alone no longer changes it

	relayRate, answerRate float64 // for the frame at hand
}

// A heardCopy is a frame that may be the first copy that a device heard.
type heardCopy struct {
	time  float64
	link  netsim.Link
	depth int32
	heard float64 // the probability of that
	// The weights of waiting to relay it, before and after hearing another copy. They
	// are still to be multiplied by the probability of so long a wait.
	waiting, persisting float64
	// The weights of each outcome so far, and the lag of the likeliest relay.
	declined, suppressed, relayed, persisted, lag float64
	waited                                        float64 // until the likeliest suppression
}

const (
	// A track is dropped below minExists, and a frame is no copy of it below minCopy.
	minExists, minCopy = 3e-3, 0.03
	// updatesInHorizon is how often the silences of a track's devices are weighed again.
	updatesInHorizon = 8
	// maxViews is the most tracks that one device follows.
	maxViews = 48
	// maxOdds keeps products finite.
	maxOdds = 1e200
	// retryFloor is how much rarer a retry is after a relay, which the source may miss.
	retryFloor = 0.1
	// checkEvery is the number of frames between two looks at the context.
	checkEvery = 1024
)

// A filter is one pass over the frames.
type filter struct {
	*model
	views   [][]*view // by device
	tracks  []*track
	origins []*origin // of the tracks that proved likely enough
	now     float64
}

// filter returns the floods that may exist, in order of time.
func (m *model) filter(ctx context.Context, frames []mac.Hop) ([]*origin, error) {
	f := filter{model: m, views: make([][]*view, len(m.total))}
	m.logLikelihood, m.clarity = 0, chance{}
	horizon, swept := m.horizon(), 0.0
	for i := range frames {
		if i%checkEvery == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if f.now = frames[i].Start; f.now > swept+horizon/4 {
			f.retire(f.now - horizon)
			swept = f.now
		}
		f.associate(i, &frames[i])
	}
	f.retire(math.Inf(1))
	slices.SortFunc(f.origins, func(a, b *origin) int { return a.frame - b.frame })
	return f.origins, nil
}

// notDestination returns the likelihood of what a device has sent, if it is not the destination.
func (f *filter) notDestination(v *view) float64 {
	likelihood := v.unheard + v.done
	for i := range v.copies {
		if c := &v.copies[i]; c.waiting+c.persisting > 0 {
			likelihood += (c.waiting + c.persisting) * (1 - f.relayLag.CDF(f.now-c.time))
		}
	}
	return likelihood
}

// silent is the prior probability that a device will not relay because it is the destination.
func (f *filter) silent(v *view) float64 { return v.destination * (1 - f.destinationRelays.p) }

func (f *filter) updateView(v *view) {
	silent := f.silent(v)
	factor := silent + (1-silent)*f.notDestination(v) + v.destination*v.answered
	v.odds, v.factor = min(maxOdds, v.odds*factor/v.factor), factor
	v.exists = v.odds / (1 + v.odds)
	v.settled = len(v.copies) == 0 || f.now-v.copies[len(v.copies)-1].time > f.relayLag.horizon
}

// update brings a track's existence up to date, unless that was done just now.
func (f *filter) update(t *track) {
	if f.now < t.updated+f.relayLag.horizon/updatesInHorizon {
		return
	}
	for _, v := range t.views {
		if !v.settled {
			f.updateView(v)
		}
	}
	t.updated, t.retired = f.now, t.exists < minExists
}

// associate shares a frame among its possible causes, and passes it on to those who hear it.
func (f *filter) associate(index int, frame *mac.Hop) {
	views := slices.DeleteFunc(f.views[frame.From], func(v *view) bool { return v.retired })
	f.views[frame.From] = views
	o := &origin{frame: index, source: frame.From, length: frame.Length}
	data := (f.total[o.source] + f.DummyRate + leastFloods/f.Duration) * f.dataLengths.share[o.length]
	beacon := f.beaconRate * f.dataLengths.base[o.length]
	var relays, answers float64
	for _, v := range views {
		f.weigh(v, o)
		relays += v.exists * (1 - f.silent(v)) * v.relayRate / v.factor
		answers += v.exists * v.destination * v.answerRate / v.factor
	}
	o.births = data + answers + o.retry
	total := o.births + relays + beacon
	f.logLikelihood += math.Log(total)
	unoriginal := relays + beacon + minRate*total
	o.beacon = beacon / unoriginal

	for _, v := range views {
		if v.relayRate+v.answerRate == 0 {
			continue
		}
		asRelay := v.exists * (1 - f.silent(v)) * v.relayRate / v.factor
		own := asRelay + v.exists*v.destination*v.answerRate/v.factor
		p := asRelay / total
		f.clarity.add(p*p, p*(1-p))
		others := max(total-own, data)
		v.answered += v.answerRate / others
		gain, depth := f.addRelay(v, others)
		if v.answerRate > 0 {
			v.answers = append(v.answers, answer{by: o, rate: v.answerRate, lag: f.answerLagOf(v), asRelay: gain, own: asRelay / unoriginal, others: others / unoriginal})
		}
		f.updateView(v)
		if p := (1 - f.silent(v)) * gain / v.factor; p > minCopy {
			f.spread(v.track, frame.From, p, depth+1)
		}
		if p := v.destination * v.answerRate / others / v.factor; p > minCopy {
			f.spreadAnswer(v.track, frame.From, p)
		}
	}
	if odds := o.births / unoriginal; odds > minExists {
		t := &track{origin: o, odds: odds, exists: odds / (1 + odds), updated: f.now, data: data / o.births}
		f.tracks, o.tracked = append(f.tracks, t), true
		f.newView(t, o.source).unheard, t.views[0].done = 0, 1
		f.spread(t, o.source, 1, 0)
	}
}

// minRate is the least share of a frame's intensity that is left to other causes.
const minRate = 1e-9

// weigh sets the rates at which a device would relay or answer a flood now, and adds to o.retry.
func (f *filter) weigh(v *view, o *origin) {
	v.relayRate, v.answerRate = 0, 0
	for i := range v.copies {
		c := &v.copies[i]
		wait := f.now - c.time
		if v.length == o.length {
			v.relayRate += (c.waiting + c.persisting) * f.relayLag.Density(wait)
		}
		if wait < 2*f.answerLag.horizon {
			v.answerRate += c.heard * f.answerLag.Density(wait)
		}
	}
	v.answerRate *= f.answer.p * f.answerLengths.share[o.length]
	if v.data < minCopy {
		v.answerRate = 0
	}
	retries := v.device == v.source && v.length == o.length
	if v.relayRate+v.answerRate > 0 || retries {
		f.update(v.track)
		f.updateView(v)
	}
	if retries {
		wait := f.now - f.Frames[v.frame].Start
		if rate := v.exists * f.retry.p * max(retryFloor, 1-v.relayed) * f.retryLag.Density(wait); rate > o.retry {
			o.retry, o.retryLag = rate, wait
		}
	}
}

// answerLagOf returns the time since the copy that an answer now most likely answers.
func (f *filter) answerLagOf(v *view) (lag float64) {
	best := 0.0
	for _, c := range v.copies {
		if rate := c.heard * f.answerLag.Density(f.now-c.time); rate > best {
			best, lag = rate, f.now-c.time
		}
	}
	return lag
}

// addRelay adds the weight of the frame at hand being a device's relay, given the intensity
// of its other causes. It returns that, and the hops that the packet had most likely made.
func (f *filter) addRelay(v *view, others float64) (gain float64, depth int32) {
	best := 0.0
	for i := range v.copies {
		c := &v.copies[i]
		if v.relayRate == 0 {
			break
		}
		odds := f.relayLag.Density(f.now-c.time) / others
		weight := (c.waiting + c.persisting) * odds
		if weight > c.relayed {
			c.lag = f.now - c.time
		}
		if weight > best {
			best, depth = weight, c.depth
		}
		c.relayed, c.persisted, gain = c.relayed+weight, c.persisted+c.persisting*odds, gain+weight
	}
	v.done += gain
	return gain, depth
}

// spread lets a transmitter's neighbours hear a frame that is a track's with probability p.
func (f *filter) spread(t *track, from netsim.Device, p float64, depth int32) {
	const likely = 0.1
	if p > likely {
		t.last = f.now
	}
	if depth == 1 {
		t.relayed += (1 - t.relayed) * p
	}
	t.frames, t.depth = t.frames+p, max(t.depth, float64(depth+1)*math.Round(p))
	depth = min(depth, maxDepth-1)
	for i, to := range f.Topology.Neighbours(from) {
		l := f.Topology.FirstLink(from) + netsim.Link(i)
		v, heard := f.viewOf(t, to), p*f.reception*f.links[l].quality
		f.suppress(v, heard)
		if first := v.unheard * heard; first > minCopy/2 {
			c := heardCopy{time: f.now, link: l, depth: depth, heard: first, waiting: first * f.relay[depth].p}
			c.declined = first - c.waiting
			v.copies, v.unheard, v.done = append(v.copies, c), v.unheard-first, v.done+c.declined
			v.settled = false
		}
	}
}

// spreadAnswer lets a transmitter's neighbours hear a frame that answers a track with
// probability p. The packet then needs no more relays.
func (f *filter) spreadAnswer(t *track, from netsim.Device, p float64) {
	for _, v := range t.views {
		if l, ok := f.Topology.Link(from, v.device); ok {
			f.suppress(v, p*f.reception*f.links[l].quality)
		}
	}
}

// suppress lets a device hear, with some probability, a frame that may make it give up its relay.
func (f *filter) suppress(v *view, heard float64) {
	for k := range v.copies {
		c := &v.copies[k]
		again := heard * (c.waiting + c.persisting)
		suppressed := again * (1 - f.persist.p) * (1 - f.relayLag.CDF(f.now-c.time))
		c.waiting, c.persisting = c.waiting*(1-heard), c.persisting*(1-heard)+again*f.persist.p
		if suppressed > c.suppressed {
			c.waited = f.now - c.time
		}
		c.suppressed, v.done = c.suppressed+suppressed, v.done+suppressed
	}
}

func (f *filter) viewOf(t *track, d netsim.Device) *view {
	for _, v := range slices.Backward(t.views) {
		if v.device == d {
			return v
		}
	}
	return f.newView(t, d)
}

func (f *filter) newView(t *track, d netsim.Device) *view {
	v := &view{track: t, device: d, unheard: 1, factor: 1}
	if total := f.total[t.source]; total > 0 {
		v.destination = min(maxChance, t.data*(exploration+f.rates[int(t.source)*len(f.total)+int(d)]/(total+f.DummyRate)))
	}
	if len(f.views[d]) >= maxViews {
		f.views[d] = slices.DeleteFunc(f.views[d], func(v *view) bool { return v.retired })
	}
	if views := f.views[d]; len(views) >= maxViews {
		weakest := 0
		for i, v := range views {
			if v.exists < views[weakest].exists {
				weakest = i
			}
		}
		f.views[d] = slices.Delete(views, weakest, weakest+1)
	}
	t.views, f.views[d] = append(t.views, v), append(f.views[d], v)
	return v
}

// retire ends the tracks that are unlikely, or that have had no frame since the given time.
func (f *filter) retire(before float64) {
	f.tracks = slices.DeleteFunc(f.tracks, func(t *track) bool {
		f.update(t)
		if !t.retired && t.last < before {
			t.retired = true
			f.summarise(t)
			f.origins = append(f.origins, t.origin)
		}
		t.tracked = t.kept || !t.retired
		return t.retired
	})
}

// summarise keeps what a track says of its destination, and is the E step for the relays.
func (f *filter) summarise(t *track) {
	for _, v := range t.views {
		f.updateView(v)
	}
	odds := t.odds
	// Nearly all the frames that might have answered it are relays, which need not stay in memory.
	t.answers = append([]answer(nil), slices.DeleteFunc(t.answers, func(x answer) bool { return !x.by.tracked })...)
	t.kept, t.unrelayed = true, t.exists*max(retryFloor, 1-t.relayed)
	for _, v := range t.views[1:] {
		likelihood := f.notDestination(v)
		odds *= likelihood / v.factor
		t.reached = append(t.reached, reach{v.device, float32(1 - v.unheard), float32(min(1/minRate, 1/likelihood))})
		f.reached += t.exists * (1 - v.unheard)
		weight := t.exists * (1 - f.silent(v)) / v.factor
		for _, c := range v.copies {
			meant := weight * (c.relayed + c.suppressed)
			f.relay[c.depth].add(meant, weight*c.declined)
			f.persist.add(weight*c.persisted, weight*c.suppressed)
			f.relayLag.seen.Add(c.lag, weight*c.relayed)
			if c.suppressed > 0 {
				f.relayLag.addCensored(c.waited, weight*c.suppressed)
			}
			l := &f.links[c.link]
			l.relays += meant
			chances := weight * likelihood * c.heard / l.quality
			l.expected += chances * f.relay[c.depth].p
			if c.depth < youngDepth {
				f.young.relays, f.young.expected = f.young.relays+meant, f.young.expected+chances
			}
		}
	}
	t.absent = t.births / max(odds, minRate)
	f.frames, f.levels = f.frames+t.exists*t.frames, f.levels+t.exists*t.depth
	f.beacons += (1 - t.exists) * t.beacon
}
