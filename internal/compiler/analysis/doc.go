// Package analysis answers questions about a kernel, and changes nothing in it.
//
//   - [Ranges] and [Limits]: between what values does an integer lie?
//   - [Counter] and [Trips]: how does a loop count, and how far?
//   - [Uniformity]: which items agree on a value, or on getting somewhere?
//   - [Refs], [Relate] and [Zeros]: what memory can an access touch?
package analysis
