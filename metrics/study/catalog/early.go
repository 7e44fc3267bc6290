package catalog

import (
	"context"
	"errors"

	"github.com/mixaudit/mixaudit/ssd/joint"
	"github.com/mixaudit/mixaudit/trace"
)

const (
	// earlyEffort costs the shorter watches under a point of exposure on average behind large
	// batches. Behind small ones, pools and continuous delays it would cost up to nine.
	earlyEffort = 0.3
	largeBatch  = 40 // packets, on average
)

// earlyJoint is joint's stand-in for the shorter watches of an audit.
type earlyJoint struct{}

func (earlyJoint) Estimate(ctx context.Context, o *trace.Observed, opt trace.Options) (trace.Estimates, error) {
	if !o.Delay().Flushes() || o.Public().Cover.Rate() > 0 {
		return nil, errors.ErrUnsupported
	}
	packets := 0
	for batch := range o.Len() {
		in, _ := o.Totals(batch)
		packets += in
	}
	if packets < largeBatch*o.Len() {
		return nil, errors.ErrUnsupported
	}
	return joint.Estimator{Effort: earlyEffort}.Estimate(ctx, o, opt)
}
