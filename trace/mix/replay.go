package mix

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mixaudit/mixaudit/internal/memory"
	"github.com/mixaudit/mixaudit/internal/seed"
	"github.com/mixaudit/mixaudit/internal/traffic"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/delay"
)

// Config describes the system under test. The zero value is a daily timed mix
// with no cover traffic.
type Config struct {
	Mix   Mix // nil means a daily [Timed]
	Cover trace.Cover
	Seed  uint64

	// TimeEntries records when each packet enters a batch mix, as a tap would. Without
	// it, and without cover traffic, a batch holds only counts, as in the papers.
	TimeEntries bool
}

// Result is one replay. Observed and Truth have the same frame.
type Result struct {
	Observed *trace.Observed
	Truth    *trace.Truth
	Cost     Cost
}

// Replay sends the traffic, and any cover traffic, through a mix. The frame of
// the result is that of the traffic, except that loop dummies add the senders'
// names to the receivers; so look pairs up in the result's frame.
//
// The Truth shares the traffic's messages, which must not change afterwards.
func Replay(ctx context.Context, t trace.Traffic, c Config) (Result, error) {
	if err := t.Check(); err != nil {
		return Result{}, err
	}
	declared, err := trace.Public{Cover: c.Cover}.Normal()
	if err != nil {
		return Result{}, err
	}
	if c.Cover = declared.Cover; c.Cover.Additive().Loop > 0 {
		t = traffic.WithUsers(t, nil, t.Senders)
	}
	l, err := newLoad(ctx, t, c)
	if err != nil {
		return Result{}, err
	}
	const perPacket = 16 // bytes, for its two times
	if err := memory.Check(fmt.Sprintf("replaying %d packets", len(l.packets)), perPacket*int64(len(l.packets))); err != nil {
		return Result{}, err
	}
	const readingGarbage = 32 // bytes for each message
	memory.Reclaim(readingGarbage * len(t.Messages))
	in := Input{Arrivals: make([]time.Duration, len(l.packets)), Span: t.Span()}
	for i, p := range l.packets {
		in.Arrivals[i] = p.Time
	}
	out, err := run(ctx, c.Mix, in, seed.Rand(c.Seed, "mix"))
	if err != nil {
		return Result{}, err
	}
	var model *delay.Model
	out.Public.Cover = c.Cover
	if err := checkMemory(len(l.packets), out); err != nil {
		return Result{}, err
	}
	if !trueByDesign(c.Mix) {
		out.Exits, out.Flushes = slices.Clone(out.Exits), slices.Clone(out.Flushes) // it may reuse them when it runs again
		if out.Public, model, err = measure(ctx, c, l, in, out); err != nil {
			return Result{}, err
		}
	}

	r := newRecorder(t.Frame, l, in, out, seed.Rand(c.Seed, "dummy exits"))
	r.timeAll = out.Public.Features()&trace.Continuous == 0 && (c.TimeEntries || c.Cover != trace.Cover{})
	if r.joined, err = firstFlushes(ctx, c.Mix, in, out); err != nil {
		return Result{}, err
	}
	counts := min(int64(len(l.packets)), int64(len(r.times))*int64(max(len(t.Senders), len(t.Receivers))))
	observed, err := trace.NewObservedSized(t.Frame, out.Public, r.batches(ctx), int(counts))
	if err != nil {
		return Result{}, err
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if model != nil {
		if observed, err = observed.WithDelay(model); err != nil {
			return Result{}, err
		}
	}

	// Where each packet is its message, the packets' lists are reused.
	entries, exits, delays := r.entry, r.exit, out.Exits[:0]
	if n := len(t.Messages); l.index != nil || len(l.packets) != n {
		entries, exits, delays = make([]int32, n), make([]int32, n), make([]time.Duration, 0, n)
	}
	for i := range exits {
		if p := l.packetOf(i); p >= 0 && r.exit[p] >= 0 {
			entries[i], exits[i] = r.entry[p], r.exit[p]
			delays = append(delays, out.Exits[p]-l.written[i].Time)
		} else {
			entries[i], exits[i] = -1, -1
		}
	}
	truth, err := trace.NewTruth(t, exits)
	if err != nil {
		return Result{}, err
	}
	if truth, err = truth.WithEntries(entries); err != nil {
		return Result{}, err
	}
	return Result{observed, truth, NewCost(len(exits), l.dummies, delays)}, nil
}

// checkMemory refuses a replay that would not fit. Batches are counted with what
// observers keep of each, since a replay is no use without them.
func checkMemory(packets int, out Output) error {
	const perPacket, perBatch = 32, 80 // bytes
	batches := int64(len(out.Flushes))
	if out.Public.Delay > 0 {
		batches = 2 * int64(packets)
	}
	return memory.Check(fmt.Sprintf("observing %d packets in %d batches", packets, batches), perPacket*int64(packets)+perBatch*batches)
}
