// Package algo has the algorithms that most GPU programs need: reductions, scans,
// filters, sorts, searches, histograms and matrix products.
// They are Go kernels, and run on every device.
//
//	algo.Sort(s, keys)
//	algo.ExclusiveSum(s, starts, lengths)
//	algo.Sum(s, totals, matrix, algo.Rows(totals.Len()))
//
// Each call queues work on a stream and never waits, so counts stay on the device; only
// [TuneMatMul] waits.
// It takes its temporary memory from the pool, and may be made inside Stream.Record
// and Stream.Sequence. A wrong length or a forbidden overlap is an error, and nothing
// has then been queued. What a call writes must overlap none of its other buffers,
// unless its own comment allows that.
//
// The built-in number types need no generated code. For a function that takes an [Op],
// a [Predicate], a [Comparison], a [Function] or an [Epilogue], run gantry gen in the package that calls it.
//
// docs/algo.md is the manual.
package algo

//go:generate go tool gantry gen
