package study

import (
	"fmt"
	"strings"

	"github.com/mixaudit/mixaudit/metrics/guarantee"
)

// lacksGuarantee returns why an audited setting misses the target for a guarantee, or nothing.
func lacksGuarantee(r AuditResult, t guarantee.Target) string {
	switch {
	case !t.IsSet():
		return ""
	case r.Guarantee == nil:
		return "it has no guarantee: " + r.NoGuarantee
	case !t.MetBy(*r.Guarantee):
		return fmt.Sprintf("its guarantee is only %v", r.Guarantee.Bound)
	}
	return ""
}

// state adds to a search's result what its audits assumed, and the chosen setting's guarantee.
func (r *MixTuning) state(premises AuditResult, chosen *guarantee.Guarantee) {
	r.Known, r.Population, r.Guarantee = premises.Known, premises.Population, chosen
	r.Finding = r.Population.premise() + r.Known.premise() + r.Finding + r.Population.accuracy()
	if chosen != nil {
		r.Finding += fmt.Sprintf(" It is proved that %v.", chosen)
		r.Notes = append(r.Notes, "The guarantee assumes: "+strings.Join(chosen.Assumptions, " "))
	}
}
