// Package slim keeps one copy of some standard functions in a program. Go's compiler
// inlines them at each call, or makes them anew for each type of slice. Those here
// are never inlined, and all slices of pointers share most of them. For a type
// of element that has only a call or two, package slices costs less.
package slim

import (
	"iter"
	"slices"
	"sync"
)

// Contains is [slices.Contains].
//
//go:noinline
func Contains[E comparable](s []E, v E) bool { return slices.Contains(s, v) }

// Index is [slices.Index].
//
//go:noinline
func Index[E comparable](s []E, v E) int { return slices.Index(s, v) }

// Clone is [slices.Clone].
//
//go:noinline
func Clone[E any](s []E) []E { return slices.Clone(s) }

// Concat is [slices.Concat].
//
//go:noinline
func Concat[E any](all ...[]E) []E { return slices.Concat(all...) }

// Repeat is [slices.Repeat].
//
//go:noinline
func Repeat[E any](s []E, count int) []E { return slices.Repeat(s, count) }

// Delete is [slices.Delete].
//
//go:noinline
func Delete[E any](s []E, i, j int) []E { return slices.Delete(s, i, j) }

// DeleteFunc is [slices.DeleteFunc].
//
//go:noinline
func DeleteFunc[E any](s []E, del func(E) bool) []E { return slices.DeleteFunc(s, del) }

// Insert is [slices.Insert].
//
//go:noinline
func Insert[E any](s []E, i int, values ...E) []E { return slices.Insert(s, i, values...) }

// Collect is [slices.Collect].
//
//go:noinline
func Collect[E any](seq iter.Seq[E]) []E { return slices.Collect(seq) }

// Reverse is [slices.Reverse].
//
//go:noinline
func Reverse[E any](s []E) { slices.Reverse(s) }

// Hold locks mu, and returns what unlocks it. Use it as
//
//	defer slim.Hold(&mu)()
//
// which allocates nothing. For each "defer mu.Unlock()", Go's compiler makes a function.
func Hold(mu *sync.Mutex) (unlock func()) {
	lock(mu)
	return mu.Unlock
}

//go:noinline
func lock(mu *sync.Mutex) { mu.Lock() }
