package merge

import "golang.org/x/sys/cpu"

// Each of these does whole groups of eight elements, and returns how many
// elements that was. The loops in Go do the rest, and define the result.

func vectorAdd(sums []float64, values []float32) int {
	n := whole(len(sums))
	if n > 0 {
		addAVX2(&sums[0], &values[:n][0], n)
	}
	return n
}

func vectorChallenge(c *contest, values []float32) int {
	n := whole(len(values))
	if n > 0 {
		// With both signs flipped, a min is a max.
		flip := uint32(1 << 31)
		if c.highest {
			flip = 0
		}
		challengeAVX2(&c.best[:4*n][0], &values[0], &c.owners[:n][0], &c.challengers[:n][0], &c.won[:n/8][0], n, flip)
	}
	return n
}

func vectorTake(dst, src []byte, won []uint8) int {
	n := whole(len(src) / 4)
	if n > 0 {
		takeAVX2(&dst[:4*n][0], &src[0], &won[:n/8][0], n)
	}
	return n
}

func whole(n int) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return n &^ 7
}

//go:noescape
func addAVX2(sums *float64, values *float32, n int)

//go:noescape
func challengeAVX2(best *byte, values *float32, owners, challengers *uint32, won *uint8, n int, flip uint32)

//go:noescape
func takeAVX2(dst, src *byte, won *uint8, n int)
