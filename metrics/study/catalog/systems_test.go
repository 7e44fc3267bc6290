package catalog_test

import (
	"testing"

	"github.com/mixaudit/mixaudit/internal/testenv"
	"github.com/mixaudit/mixaudit/metrics/study"
	"github.com/mixaudit/mixaudit/metrics/study/catalog"
	"github.com/mixaudit/mixaudit/trace"
	"github.com/mixaudit/mixaudit/trace/mix"
	"github.com/mixaudit/mixaudit/trace/mixnet"
	"github.com/mixaudit/mixaudit/trace/synth"
)

func TestASystemsLaddersVaryItsRateFillDelayAndMailbox(t *testing.T) {
	log := testenv.Must(synth.Office().Log(t.Context(), 1))
	for _, s := range []mixnet.System{mixnet.Nym(), mixnet.Katzenpost(), mixnet.Loopix(), mixnet.Mixmaster()} {
		deployed := study.MixSetting{Mix: s.Mix, Cover: s.Cover, Network: &s.Network}
		search := testenv.Must(catalog.MixSearch(log, catalog.MixScope{System: deployed}))
		rates, fills, mixes, own := map[float64]bool{}, map[trace.Fill]bool{}, map[string]bool{}, false
		roundTrip, listed := false, map[string]bool{}
		for _, ladder := range search.Ladders {
			for _, setting := range ladder.Settings {
				if err := (mixnet.System{Mix: setting.Mix, Cover: setting.Cover, Network: *setting.Network}).Check(); err != nil {
					t.Errorf("%v: %v", setting, err)
				}
				if listed[setting.String()] {
					t.Errorf("%v is listed twice", setting)
				}
				listed[setting.String()] = true
				rates[setting.Cover.Send], fills[setting.Cover.Fill], mixes[mix.Name(setting.Mix)] = true, true, true
				own, roundTrip = own || setting == deployed, roundTrip || setting.Network.Mailbox.RoundTrip
			}
		}
		if roundTrip != (s.Cover.Send > 0) {
			t.Errorf("%s: a round-trip mailbox is tried: %v", s.Network.Name, roundTrip)
		}
		if len(rates) < 3 || len(fills) < 3 || len(mixes) < 3 || !own {
			t.Errorf("%s: rates %v, fills %v and mixes %v; as deployed: %v", s.Network.Name, rates, fills, mixes, own)
		}
	}
}
