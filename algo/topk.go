package algo

import (
	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/kernel"
)

// TopK sets values to the k greatest elements of src and indices to their places: the
// first k that [Sort] and [ArgSort] would give with [Descending]. With [Rows], values
// and indices have a row of k for each row of src.
func TopK[T Number](s *gantry.Stream, values *gantry.Buffer[T], indices *gantry.Buffer[int], src *gantry.Buffer[T], k int, opts ...Option) error {
	return run(s, "TopK", func(c *call) { firstK(c, values, indices, src, k, opts, true) })
}

// BottomK is [TopK] for the least elements, among which NaNs come first.
func BottomK[T Number](s *gantry.Stream, values *gantry.Buffer[T], indices *gantry.Buffer[int], src *gantry.Buffer[T], k int, opts ...Option) error {
	return run(s, "BottomK", func(c *call) { firstK(c, values, indices, src, k, opts, false) })
}

func firstK[T Number](c *call, values *gantry.Buffer[T], indices *gantry.Buffer[int], src *gantry.Buffer[T], k int, opts []Option, descending bool) {
	from := input(c, "src", src)
	l := c.layout(src.Len(), opts, byRows)
	if l.descending = descending; k < 0 || l.rows > 0 && k > l.width {
		fail("k is %d, and there are %d elements to choose from", k, l.width)
	}
	to := output(c, "values", values, l.rows*k)
	if output(c, "indices", indices, l.rows*k); indices.Len() > 0 {
		c.firstK(kindOf[T](), to, indices, from, l)
	}
}

func (c *call) firstK(of kind, values *raw, indices *gantry.Buffer[int], src *raw, l layout) {
	bySize(of.size, chooseRaw[uint8], chooseRaw[uint16], chooseRaw[uint32], chooseRaw[uint64])(c, of, values, indices, src, l)
}

func chooseRaw[K word](c *call, of kind, values *raw, indices *gantry.Buffer[int], src *raw, l layout) {
	choose(c, as[K](values), indices, as[K](src), l.rows, orderOf[K](of, l.descending))
}

// heat is how many consecutive elements compete for a place in the next round.
const heat = 16

// choose finds the first k of each row. Those all lie in the k heats whose winners come
// first. So it chooses among the winners, and then sorts only the elements of their heats.
// Without values, it gives the indices in rising order if a sort of their heats needs that.
func choose[K word](c *call, values *gantry.Buffer[K], indices *gantry.Buffer[int], src *gantry.Buffer[K], rows int, o order[K]) {
	k, width, heats := indices.Len()/rows, src.Len()/rows, none[int](c)
	finalists, short := width, 2*heat
	if c.tiled {
		short = 24 * heat
	}
	counted := k*heat <= short // the finalists of heats are ranked by counting, in whatever order they come
	if few := c.tiled && width <= sortTile && rows <= c.groups/8 && !counted; width > 2*k*heat && !few {
		winners := temporary[K](c, rows*pieces(width, heat))
		must(launchRunHeats(c.s, gantry.Over(winners.Len()), winners, src, width, o))
		heats, finalists = temporary[int](c, rows*k), k*heat
		choose(c, none[K](c), heats, winners, rows, order[K]{})
	}
	if finalists <= short && (counted || values.Len() > 0) {
		must(launchTakeByRank(c.s, gantry.Over(rows*finalists), values, indices, src, heats, width, finalists, k, o))
		return
	}
	keys, places := temporary[K](c, rows*finalists), temporary[uint64](c, rows*finalists)
	must(launchEnterFinal(c.s, gantry.Over(keys.Len()), keys, places, src, heats, width, finalists, o))
	radixSort[K, uint64](c, kind{size: sizeOf[K]()}, as[byte](keys), as[byte](places), layout{rows: rows, width: finalists}, 0)
	ordered := values.Len() == 0
	must(launchTakeFirst(c.s, gantry.Over(indices.Len()), values, indices, src, places, width, finalists, k, ordered && k <= maxCounted))
	if ordered && k > maxCounted {
		c.sort(kindOf[int](), as[byte](indices), none[byte](c), layout{rows: rows, width: k})
	}
}

// maxCounted is the most indices that takeFirst puts in order itself.
const maxCounted = 128

//gantry:kernel
func runHeats[K word](t kernel.Thread, winners, src []K, width int, o order[K]) {
	i, heats := t.Global().X, pieces(width, heat)
	lo, hi := cut{Width: width, Parts: heats, Step: heat}.bounds(i)
	best := ^K(0)
	if lo%4 == 0 && hi-lo == heat { // then a GPU loads four at once
		held := *(*[heat]K)(src[lo&^3:])
		o.choose(func(o order[K]) {
			for k := range held {
				best = min(best, o.key(held[k]))
			}
		})
	} else {
		for _, v := range src[lo:hi] {
			best = min(best, o.key(v))
		}
	}
	winners[i] = best
}

// takeByRank has each element of the chosen heats, or of whole rows if there are none,
// count those that come before it.
//
//gantry:kernel
func takeByRank[K word](t kernel.Thread, values []K, indices []int, src []K, heats []int, width, finalists, k int, o order[K]) {
	row, i := t.Global().X/finalists, t.Global().X%finalists
	src = src[row*width:][:width]
	start := func(h int) int {
		if len(heats) > 0 {
			h = heats[row*k+h]
		}
		return h * heat
	}
	place, rank := start(i/heat)+i%heat, 0
	if place >= width {
		return
	}
	mine := o.key(src[place])
	for h := 0; h*heat < finalists && rank < k; h++ {
		lo := start(h)
		for j, v := range src[lo:min(lo+heat, width)] {
			if key := o.key(v); key < mine || key == mine && lo+j < place {
				rank++
			}
		}
	}
	if rank < k {
		if indices[row*k+rank] = place; len(values) > 0 {
			values[row*k+rank] = src[place]
		}
	}
}

// enterFinal lists the keys of the chosen heats, or of whole rows if there are none.
// What the last heat lacks comes after all else.
//
//gantry:kernel
func enterFinal[K word](t kernel.Thread, keys []K, places []uint64, src []K, heats []int, width, finalists int, o order[K]) {
	i := t.Global().X
	row, place := i/finalists, i%finalists
	if len(heats) > 0 {
		place = heats[i/heat]*heat + i%heat
	}
	if keys[i], places[i] = ^K(0), uint64(place); place < width {
		keys[i] = o.key(src[row*width+place])
	}
}

//gantry:kernel
func takeFirst[K word](t kernel.Thread, values []K, indices []int, src []K, places []uint64, width, finalists, k int, rising bool) {
	i := t.Global().X
	row := i / k
	first := places[row*finalists:][:k]
	place := first[i-row*k]
	if rising {
		i = row * k
		for _, other := range first {
			if other < place {
				i++
			}
		}
	}
	if indices[i] = int(place); len(values) > 0 {
		values[i] = src[row*width+int(place)]
	}
}
