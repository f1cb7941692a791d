// Package merge holds the benchmarks of merging, with real worker processes
// whose tasks hand in the eight planes of a template search.
package merge
