// Package memory refuses a job that cannot fit, before Go's runtime would end
// the whole program with "out of memory".
package memory

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// ErrTooLittle is within every error of Check. Unlike an observer's refusal, it
// depends on the machine, so no result may be built on it.
var ErrTooLittle = errors.New("use a smaller input, or allow more memory")

// usable is the share of the heap's ceiling that live data can fill. The rest goes
// to garbage, and to the gaps between large slices.
const usable = 0.8

// ceiling is the most that the heap can grow to.
var ceiling = sync.OnceValue(findCeiling)

// Check returns an error if a job, such as "replaying 5000 batches", needs more
// bytes than are left.
func Check(job string, bytes int64) error { return check(job, bytes, ceiling()) }

func check(job string, bytes, ceiling int64) error {
	room := int64(usable * float64(ceiling))
	if bytes <= room-inUse() {
		return nil
	}
	runtime.GC()
	if left := room - inUse(); bytes > left {
		return fmt.Errorf("%s needs about %d MiB of memory, and this process has %d MiB left: %w", job, bytes>>20, max(left, 0)>>20, ErrTooLittle)
	}
	return nil
}

// Much is the number of bytes that are worth a collection.
const Much = 128 << 20

// Reclaim collects garbage now if a stage of a job has just left much of it. Left to
// itself, the collector would let the heap double before the next stage could use them again.
func Reclaim(garbage int) {
	if garbage > Much {
		runtime.GC()
	}
}

func inUse() int64 {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	return int64(heap[0].Value.Uint64())
}

// CollectBelowCeiling makes the garbage collector keep the heap within the
// ceiling, where it would otherwise let it double. It is for a program's main.
func CollectBelowCeiling() {
	if debug.SetMemoryLimit(-1) == math.MaxInt64 { // GOMEMLIMIT is not set.
		debug.SetMemoryLimit(int64(usable * float64(ceiling())))
	}
}
