package failure

import (
	"bytes"
	"iter"
)

// Occurrences yields the offsets of a clue in output. It searches for the clue's byte that is rarest at the start of
// the output, which is many times as fast as a search for the whole.
func Occurrences(output []byte, clue string) iter.Seq[int] {
	const sampleSize = 1024
	return func(yield func(int) bool) {
		rare, fewest := 0, sampleSize+1
		for i := range len(clue) {
			if n := bytes.Count(output[:min(len(output), sampleSize)], []byte{clue[i]}); n < fewest {
				rare, fewest = i, n
			}
		}
		for start := 0; start+len(clue) <= len(output); start++ {
			next := bytes.IndexByte(output[start+rare:], clue[rare])
			if next < 0 {
				return
			}
			start += next
			if end := start + len(clue); end <= len(output) && string(output[start:end]) == clue && !yield(start) {
				return
			}
		}
	}
}
