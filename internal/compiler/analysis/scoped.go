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
	entries []entry[K, V] // a later one hides an earlier one with its key
	buckets []int32       // 1 + the index of the last entry of each, or 0
	marks   []int         // the length of entries at each Enter
}

type entry[K, V any] struct {
	key   K
	hash  uint32
	older int32 // what its bucket held before
	value V
}

var seed = maphash.MakeSeed()

func (s *Scoped[K, V]) bucket(hash uint32) *int32 { return &s.buckets[int(hash)&(len(s.buckets)-1)] }

// find returns the hash of key, and the index of its entry or -1.
func (s *Scoped[K, V]) find(key K) (hash uint32, index int) {
	hash = uint32(maphash.Comparable(seed, key)) >> 1
	if len(s.entries) == 0 {
		return hash, -1
	}
	i := *s.bucket(hash) - 1
	for i >= 0 && (s.entries[i].hash != hash || s.entries[i].key != key) {
		i = s.entries[i].older - 1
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
	if i >= 0 && (len(s.marks) == 0 || i >= s.marks[len(s.marks)-1]) {
		s.entries[i].value = value
		return
	}
	if 2*len(s.entries) >= len(s.buckets) {
		s.Grow(len(s.entries) + 8)
	}
	b := s.bucket(hash)
	s.entries = append(s.entries, entry[K, V]{key, hash, *b, value})
	*b = int32(len(s.entries))
}

// Grow makes room for n more keys.
func (s *Scoped[K, V]) Grow(n int) {
	s.entries = slices.Grow(s.entries, n)
	s.buckets = make([]int32, Ones(int64(2*(len(s.entries)+n)-1)|1)+1)
	for i := range s.entries {
		b := s.bucket(s.entries[i].hash)
		s.entries[i].older, *b = *b, int32(i+1)
	}
}

// Clear forgets everything, and keeps the room. No list may be open.
func (s *Scoped[K, V]) Clear() {
	s.entries = s.entries[:0]
	clear(s.buckets)
}

// Enter starts a nested list.
func (s *Scoped[K, V]) Enter() { s.marks = append(s.marks, len(s.entries)) }

// Leave ends it.
//
//go:noinline
func (s *Scoped[K, V]) Leave() {
	mark := s.marks[len(s.marks)-1]
	for i := len(s.entries) - 1; i >= mark; i-- {
		*s.bucket(s.entries[i].hash) = s.entries[i].older
	}
	s.entries, s.marks = s.entries[:mark], s.marks[:len(s.marks)-1]
}
