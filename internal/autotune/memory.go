package autotune

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/gantry-go/gantry/internal/cache"
)

// A Memory holds the winners of one runtime. Its zero value is ready for use.
type Memory struct {
	mu      sync.Mutex // guards winners
	winners map[work]int
}

// unknown is among the winners for work that has been sought in the cache in vain.
const unknown = -1

// A Device is all of one that a winner depends on.
type Device struct {
	Driver, Model, Version string
	Traits                 uint32
}

// A Store returns the cache, which may be nil, and what tells this compiler from others.
type Store func() (*cache.Cache, string)

type work struct {
	name   string
	ways   int
	device Device
}

func (w work) in(store Store) (*cache.Cache, cache.Key) {
	c, build := store()
	return c, cache.NewKey("fastest way 2", build, w.name, fmt.Sprint(w.ways, w.device.Traits), w.device.Driver, w.device.Model, w.device.Version)
}

func (w work) stored(store Store) int {
	c, key := w.in(store)
	entry, _ := c.Get(key)
	if winner, err := strconv.Atoi(string(entry)); err == nil && winner >= 0 && winner < w.ways {
		return winner
	}
	return unknown
}

// Known returns the winner of an earlier race. Only the first call for some work allocates, or reads the cache.
func (m *Memory) Known(store Store, device Device, name string, ways int) (winner int, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if winner, ok = m.winners[work{name, ways, device}]; !ok {
		w := work{strings.Clone(name), ways, device} // so that the caller's name may lie on its stack
		winner = w.stored(store)
		m.set(w, winner)
	}
	return max(winner, 0), winner != unknown
}

func (m *Memory) set(w work, winner int) {
	if m.winners == nil {
		m.winners = map[work]int{}
	}
	m.winners[w] = winner
}

// Winner returns the index of the quickest way, and runs the race only if that is not known.
func (m *Memory) Winner(ctx context.Context, store Store, device Device, name string, r Race) (winner int, err error) {
	w := work{name, len(r.Ways), device}
	if way := forcedWay(ctx); way >= 0 {
		winner = min(way, w.ways-1)
	} else if known, ok := m.Known(store, device, name, w.ways); ok {
		return known, nil
	} else if winner = w.stored(store); winner == unknown { // another program may have raced since the first look
		if winner, err = r.run(); err != nil {
			return 0, err
		}
		c, key := w.in(store)
		_ = c.Put(key, []byte(strconv.Itoa(winner))) // without it, the next program races again
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.set(w, winner)
	return winner, nil
}
