package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/mixnet"
)

// systemLadders start from a deployed system. For each kind of fill they vary the
// rate of its slots, and its delay. Its other streams keep in proportion to the slots.
// They also try the mailboxes that hide more than its own.
func systemLadders(system study.MixSetting, w trace.Window) []study.Ladder[study.MixSetting] {
	type setting = study.MixSetting
	ladders := []study.Ladder[setting]{{Name: "as deployed", Settings: []setting{system}}}
	addDelays := func(name string, s setting) {
		if slower := slowerMixes(s.Mix, w.End().Sub(w.Start)); slower != nil {
			ladders = append(ladders, ladder(name, func(m mix.Mix) setting { s.Mix = m; return s }, slower...))
		}
	}
	rates := []float64{system.Cover.Send / 1000, system.Cover.Send / 30, system.Cover.Send, 10 * system.Cover.Send}
	if system.Cover.Send == 0 {
		addDelays("delay", system)
		rates = []float64{0.001, 0.01} // a pool's dummies are drawn one by one
		if system.Cover.AlwaysOnline {
			rates = []float64{0.0001, 0.001}
		}
	}
	for _, fill := range []trace.Fill{trace.FillLoop, trace.FillDrop, trace.FillDeliver} {
		byRate := ladder(fmt.Sprintf("send rate, fill %v", fill), func(rate float64) setting { return sending(system, rate, fill) }, rates...)
		byRate.Settings = slices.DeleteFunc(byRate.Settings, func(s setting) bool { return s.Cover == system.Cover }) // as deployed
		ladders = append(ladders, byRate)
		if system.Cover.Send > 0 {
			addDelays(fmt.Sprintf("delay, fill %v", fill), sending(system, system.Cover.Send, fill))
		}
	}
	return append(ladders, mailboxLadders(system, rates)...)
}

// mailboxLadders try a padded mailbox, and at each of the send rates one that is fetched by
// round trip. All of those are at one gateway, or the links would show whose a packet is.
func mailboxLadders(system study.MixSetting, rates []float64) (ladders []study.Ladder[study.MixSetting]) {
	own, c := *system.Network, system.Cover
	if c.Send == 0 || own.Mailbox.RoundTrip && own.Gateways <= 1 {
		return nil
	}
	padded, fetched := own, own
	padded.Mailbox = mixnet.Mailbox{Pull: cmp.Or(own.Mailbox.Pull, time.Second), Pad: 1} // sending widens it
	fetched.Mailbox, fetched.Gateways = mixnet.Mailbox{RoundTrip: true}, 1
	add := func(name string, network *mixnet.Network, rates ...float64) {
		system.Network = network
		ladders = append(ladders, ladder(name, func(rate float64) study.MixSetting { return sending(system, rate, c.Fill) }, rates...))
	}
	if own.Mailbox.Pad == 0 {
		add("padded mailbox", &padded, c.Send)
	}
	add("send rate, round-trip mailbox", &fetched, rates...)
	return ladders
}

// sending returns a system with other slots.
func sending(s study.MixSetting, rate float64, fill trace.Fill) study.MixSetting {
	c := &s.Cover
	if c.Fill = fill; rate != c.Send {
		times := 1.0
		if rate = min(oneDigit(rate), mixnet.MaxRate/10); c.Send > 0 {
			times = rate / c.Send
		}
		c.Send, c.Drop, c.Deliver, c.Loop = rate, oneDigit(times*c.Drop), oneDigit(times*c.Deliver), oneDigit(times*c.Loop)
	}
	// A padded mailbox must still hold what comes between two pulls.
	box, all := s.Network.Mailbox, c.Additive()
	if incoming := (all.Loop + all.Deliver) * box.Pull.Seconds(); box.Pad > 0 && incoming >= float64(box.Pad) {
		network := *s.Network
		network.Mailbox.Pad = int(2 * incoming)
		s.Network = &network
	}
	return s
}

// slowerMixes returns mixes like m with longer delays, up to a day in all for 16 weeks.
func slowerMixes(m mix.Mix, span time.Duration) (slower []mix.Mix) {
	for _, d := range []time.Duration{time.Second, 10 * time.Second, 2 * time.Minute, 30 * time.Minute, 6 * time.Hour, trace.Day} {
		switch m := m.(type) {
		case mix.Continuous:
			if d > m.Delay && d*time.Duration(max(m.Hops, 1)) <= span/112 {
				slower = append(slower, mix.Continuous{Delay: d, Hops: m.Hops})
			}
		case mix.DynamicPool:
			if d > cmp.Or(m.Period, 30*time.Minute) && d <= span/112 {
				slower = append(slower, mix.DynamicPool{Period: d, Minimum: m.Minimum, Share: m.Share})
			}
		}
	}
	return slower
}
