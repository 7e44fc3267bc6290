package matching

import (
	"math/rand/v2"
	"slices"

	"github.com/mixaudit/mixaudit/internal/cover"
)

// exchangeable returns the groups of users on a side who have the same packets, and none
// on the other side. No observer can tell them apart.
func (p *problem) exchangeable(side int) (groups [][]int32) {
	s := &p.sides[side]
	same := func(i, k int32) bool {
		a, b := s.packets[i], s.packets[k]
		b.User = a.User
		return a == b
	}
	type key struct {
		first, last cover.Packet
		n           int
	}
	alike := map[key][]int{} // the groups that a user may belong to
	for node, own := range s.byNode {
		if len(own) == 0 || len(p.sides[1-side].byNode[node]) > 0 {
			continue
		}
		k := key{s.packets[own[0]], s.packets[own[len(own)-1]], len(own)}
		k.first.User, k.last.User = 0, 0
		at := slices.IndexFunc(alike[k], func(g int) bool { return slices.EqualFunc(own, s.byNode[groups[g][0]], same) })
		if at < 0 {
			at, alike[k], groups = len(alike[k]), append(alike[k], len(groups)), append(groups, nil)
		}
		groups[alike[k][at]] = append(groups[alike[k][at]], int32(node))
	}
	return groups
}

// relabel returns a matching with its exchangeable users permuted at random, which leaves
// its posterior weight as it was. Moves of single messages cannot do that, so a
// chain from the truth would otherwise keep pairs that nothing observed singles out.
func (p *problem) relabel(mates []int32, rng *rand.Rand) []int32 {
	var image [2][]int32 // of each packet
	for side, s := range p.sides {
		image[side] = make([]int32, len(s.packets))
		for i := range image[side] {
			image[side][i] = int32(i)
		}
		for _, group := range p.exchangeable(side) {
			for from, to := range rng.Perm(len(group)) {
				for k, i := range s.byNode[group[from]] {
					image[side][i] = s.byNode[group[to]][k]
				}
			}
		}
	}
	permuted := slices.Repeat([]int32{none}, len(mates))
	for i, j := range mates {
		if j != none {
			permuted[image[in][i]] = image[out][j]
		}
	}
	return permuted
}
