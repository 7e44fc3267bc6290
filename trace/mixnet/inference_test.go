package mixnet_test

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mixnet"
)

func message(from, to int, at time.Duration) trace.Message {
	return trace.Message{Pair: trace.Pair{From: trace.Sender(from), To: trace.Receiver(to)}, Time: at}
}

// with returns the traffic and more messages, as far as they are in its window.
func with(t trace.Traffic, more []trace.Message) trace.Traffic {
	t.Messages = slices.DeleteFunc(slices.Concat(t.Messages, more), func(m trace.Message) bool { return m.Time >= t.Span() })
	slices.SortStableFunc(t.Messages, func(a, b trace.Message) int { return cmp.Compare(a.Time, b.Time) })
	return t
}

// answered answers every message after a log-normal lag with a median.
func answered(t trace.Traffic, median time.Duration) trace.Traffic {
	rng, replies := seed.Rand(1, "replies"), []trace.Message{}
	for _, m := range t.Messages {
		replies = append(replies, message(int(m.To), int(m.From), m.Time+time.Duration(float64(median)*math.Exp(0.7*rng.NormFloat64()))))
	}
	return with(t, replies)
}

func TestSlowRepliesShow(t *testing.T) {
	traffic, visits := chat(40, 1200, 16*trace.Week), mixnet.Katzenpost()
	visits.Network.Visits = 1
	for _, c := range []struct {
		name   string
		system mixnet.System
		lag    time.Duration
		gain   float64
	}{
		{"in the sessions", mixnet.Katzenpost(), 2 * time.Hour, 0.3},
		{"in the writes to each other's gateways", mixnet.Loopix(), 12 * time.Hour, 0.45},
		{"in sessions that blur them", visits, 10 * time.Minute, 0.35},
	} {
		none, replies := simpleExposure(t, traffic, c.system), simpleExposure(t, answered(traffic, c.lag), c.system)
		if replies < none+c.gain {
			t.Errorf("%s: exposures of %.2f with replies after %v, and %.2f without", c.name, replies, c.lag, none)
		}
	}
}

// A session lasts a slot longer for each message, so its length shows one to everybody.
func TestABroadcastShowsInItsSession(t *testing.T) {
	const users = 40
	var news []trace.Message
	for to := 1; to < users; to++ {
		news = append(news, message(0, to, trace.Week))
	}
	traffic, s := with(chat(users, 200, 16*trace.Week), news), mixnet.Katzenpost()
	sessions := simpleExposure(t, traffic, s)
	s.Cover.AlwaysOnline = true
	if online := simpleExposure(t, traffic, s); sessions < 0.25 || online > 0 {
		t.Errorf("exposures of %.2f in sessions, and %.2f if always online", sessions, online)
	}
}

func TestAHubShowsByBeingOnline(t *testing.T) {
	const users = 30
	star, rng := chat(users, 0, trace.Day), seed.Rand(1, "star")
	for i := range 1000 {
		star.Messages = append(star.Messages, message(1+rng.IntN(users-1), 0, time.Duration(i)*80*time.Second))
	}
	server := star
	server.Senders = star.Senders[1:]
	server.Messages = slices.Clone(star.Messages)
	for i := range server.Messages {
		server.Messages[i].From--
	}
	hub := answered(star, time.Second)
	hub.Receivers = append(slices.Clone(hub.Receivers), "x", "y", "z") // idle servers, which are online for longer
	for name, traffic := range map[string]trace.Traffic{"a server": server, "a user who answers all": hub} {
		s := mixnet.Katzenpost()
		s.Cover.Idle = 3 * time.Minute
		if e := simpleExposure(t, traffic, s); e < 0.95 {
			t.Errorf("%s: an exposure of %.2f", name, e)
		}
	}
}

// Only the receivers' lines show anything here. Teams of three write to each other, among
// circulars to half of the users.
func TestThoseWhoShareMessagesShow(t *testing.T) {
	const users = 60
	traffic, rng := chat(users, 0, 16*trace.Week), seed.Rand(1, "teams")
	var messages []trace.Message
	for i := range 400 {
		from, at := rng.IntN(users), time.Duration(rng.Int64N(int64(15*trace.Week)))
		receivers := []int{from/3*3 + (from+1)%3, from/3*3 + (from+2)%3}
		if i%2 == 0 {
			from, receivers = 0, rng.Perm(users)[:users/2]
		}
		for _, to := range receivers {
			if to != from {
				messages = append(messages, message(from, to, at))
			}
		}
	}
	s := mixnet.Nym()
	s.Cover, s.Network.Threat.Ends = trace.Cover{Send: 1e5, Fill: trace.FillDrop, AlwaysOnline: true}, 1
	if e := simpleExposure(t, with(traffic, messages), s); e < 0.72 {
		t.Errorf("an exposure of %.2f", e)
	}
}
