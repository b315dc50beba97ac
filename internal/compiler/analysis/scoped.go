package analysis

import (
	"hash/maphash"
	"slices"
)

// A Scoped is a map that follows a walk through nested lists: what is set within
// one is undone at its end. The zero value is empty.
//
// Its entries are a stack, so it never has to search for one to delete it. That
// makes it quicker than Go's map, also for a pass that never calls Enter.
type Scoped[K comparable, V any] struct {
	chains
	entries []entry[K, V] // one for each link; a later one hides an earlier one with its key
}

type entry[K, V any] struct {
	key   K
	value V
}

var seed = maphash.MakeSeed()

// find returns the hash of key, and the index of its entry or -1.
func (s *Scoped[K, V]) find(key K) (hash uint32, index int) {
	hash = uint32(maphash.Comparable(seed, key))
	if len(s.links) == 0 {
		return hash, -1
	}
	i := *s.bucket(hash) - 1
	for i >= 0 && (s.links[i].hash != hash || s.entries[i].key != key) {
		i = s.links[i].older - 1
	}
	return hash, int(i)
}

// Get returns the value of key, or zero.
//
//go:noinline
func (s *Scoped[K, V]) Get(key K) (value V) {
	if _, i := s.find(key); i >= 0 {
		return s.entries[i].value
	}
	return value
}

// Lookup also tells whether key has a value.
func (s *Scoped[K, V]) Lookup(key K) (value V, ok bool) {
	if _, i := s.find(key); i >= 0 {
		return s.entries[i].value, true
	}
	return value, false
}

// Set gives key a value until the current list ends.
func (s *Scoped[K, V]) Set(key K, value V) {
	hash, i := s.find(key)
	if i < s.start {
		i = s.push(hash)
	}
	if i == len(s.entries) {
		old := s.entries
		s.entries = make([]entry[K, V], cap(s.links))
		copy(s.entries, old)
	}
	s.entries[i] = entry[K, V]{key, value}
}

// Chains are the part of a Scoped whose code is the same for all types.
type chains struct {
	links   []link
	buckets []int32 // 1 + the index of the last link of each, or 0
	start   int     // the first link of the current list
	outer   []int   // those of the lists around it
}

type link struct {
	hash  uint32
	older int32 // what its bucket held before
}

func (c *chains) bucket(hash uint32) *int32 { return &c.buckets[hash&uint32(len(c.buckets)-1)] }

// push adds a link, and returns its index.
func (c *chains) push(hash uint32) int {
	n := len(c.links)
	if n == cap(c.links) {
		c.Grow(n + 8)
	}
	b := c.bucket(hash)
	c.links, *b = append(c.links, link{hash, *b}), int32(n+1)
	return n
}

// Grow makes room for n more keys.
func (c *chains) Grow(n int) {
	c.links = slices.Grow(c.links, n)
	c.buckets = make([]int32, Ones(int64(cap(c.links)*3/2))+1)
	for i := range c.links {
		b := c.bucket(c.links[i].hash)
		c.links[i].older, *b = *b, int32(i+1)
	}
}

// Clear forgets everything, and keeps the room. No list may be open.
func (c *chains) Clear() {
	c.links = c.links[:0]
	clear(c.buckets)
}

// Enter starts a nested list.
//
//go:noinline
func (c *chains) Enter() { c.outer, c.start = append(c.outer, c.start), len(c.links) }

// Leave ends it.
//
//go:noinline
func (c *chains) Leave() {
	for i := len(c.links) - 1; i >= c.start; i-- {
		*c.bucket(c.links[i].hash) = c.links[i].older
	}
	last := len(c.outer) - 1
	c.links, c.start, c.outer = c.links[:c.start], c.outer[last], c.outer[:last]
}
