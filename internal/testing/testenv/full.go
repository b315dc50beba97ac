package testenv

import (
	"os"
	"testing"
)

// Full reports whether slow checks run in full. They do where GANTRY_TEST_REQUIRE is
// set, even to nothing, or GANTRY_TEST_LONG is. A plain go test takes a sample.
func Full() bool {
	_, set := os.LookupEnv("GANTRY_TEST_REQUIRE")
	return set || os.Getenv("GANTRY_TEST_LONG") != ""
}

// Sampled reports whether a slow check is to take a sample: under -short, or unless [Full].
func Sampled() bool { return testing.Short() || !Full() }

// OnlyInFull skips a test, for the given reason, where checks are [Sampled].
func OnlyInFull(t testing.TB, reason string) {
	t.Helper()
	if Sampled() {
		t.Skipf("%s; it runs with GANTRY_TEST_REQUIRE=go, and without -short", reason)
	}
}

// Sample returns all the cases, or the first n where checks are [Sampled].
func Sample[T any](n int, cases []T) []T {
	if Sampled() {
		return cases[:n]
	}
	return cases
}
