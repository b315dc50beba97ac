package analysis

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestScopedAgreesWithAStackOfMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var s Scoped[int, int]
	stack := []map[int]int{{}}
	for step := range 20_000 {
		key, top := random.IntN(300), stack[len(stack)-1]
		switch choice := random.IntN(100); {
		case choice < 2:
			s.Enter()
			stack = append(stack, maps.Clone(top))
		case choice < 5 && len(stack) > 1:
			s.Leave()
			stack = stack[:len(stack)-1]
		case choice == 5 && len(stack) == 1:
			s.Clear()
			clear(top)
		case choice == 6:
			s.Grow(key)
		case choice < 60:
			s.Set(key, step)
			top[key] = step
		default:
			want, has := top[key]
			if got, ok := s.Lookup(key); got != want || ok != has || s.Get(key) != want {
				t.Fatalf("step %d: key %d has %d, %v; want %d, %v", step, key, got, ok, want, has)
			}
		}
	}
}
