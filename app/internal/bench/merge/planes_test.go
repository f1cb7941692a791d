package merge

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"drover/engine/array"
)

const merges = `
[[merge]]
op = "max"
file = "mip.mrc"
carry = ["psi.mrc", "theta.mrc", "phi.mrc", "defocus.mrc", "pixel_size.mrc"]
[[merge]]
op = "sum"
file = "sum.mrc"
[[merge]]
op = "sum"
file = "squares.mrc"
`

// The first carried planes go with the maximum, and the others are summed.
const carried = 6

func planeNames() []string {
	return []string{"mip", "psi", "theta", "phi", "defocus", "pixel_size", "sum", "squares"}
}

// results are the files that tasks hand in, and their serial merge. All planes
// are noise, which is the worst case for compression.
type results struct {
	dir          string
	sets, pixels int
	winners      [carried][]float32
	sums         [2][]float64
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func newResults(b *testing.B, sets, width, height int) *results {
	r := &results{dir: b.TempDir(), sets: sets, pixels: width * height}
	h := array.Header{Format: array.MRC, Type: array.Float32, Shape: []int{1, height, width}}
	random, plane, won := rand.NewPCG(1, 2), make([]float32, r.pixels), make([]bool, r.pixels)
	for k := range r.winners {
		r.winners[k] = slices.Repeat([]float32{float32(math.Inf(-1))}, r.pixels)
	}
	r.sums = [2][]float64{make([]float64, r.pixels), make([]float64, r.pixels)}
	for set := range sets {
		check(b, os.Mkdir(filepath.Join(r.dir, fmt.Sprint(set)), 0o755))
		for k, name := range planeNames() {
			for i := range plane {
				v := float32(int32(random.Uint64())) / (1 << 28)
				if plane[i] = v; k == 0 {
					won[i] = v > r.winners[0][i]
				}
				if k >= carried {
					r.sums[k-carried][i] += float64(v)
				} else if won[i] {
					r.winners[k][i] = v
				}
			}
			check(b, array.Save(filepath.Join(r.dir, fmt.Sprint(set), name+".mrc"), h, plane))
		}
	}
	// Writing them back to disk is not part of what is timed.
	syscall.Sync()
	return r
}

// warm brings the files back into the page cache, where those that a task has just written are.
func (r *results) warm(b *testing.B) {
	files, err := filepath.Glob(filepath.Join(r.dir, "*", "*"))
	check(b, err)
	for _, path := range files {
		f, err := os.Open(path)
		check(b, err)
		_, err = io.Copy(io.Discard, f)
		check(b, errors.Join(err, f.Close()))
	}
}

func (r *results) bytes() int64 { return int64(4 * r.pixels * len(planeNames())) }

// verify compares a run, in which each set was handed in so many times, bit for
// bit. These sums are exact in float64 in any order.
func (r *results) verify(b *testing.B, output string, times int) {
	for k, name := range planeNames() {
		_, got, err := array.Load[float32](filepath.Join(output, "merged", name+".mrc"))
		check(b, err)
		want := make([]float32, r.pixels)
		if k < carried {
			want = r.winners[k]
		} else {
			for i, v := range r.sums[k-carried] {
				want[i] = float32(v * float64(times))
			}
		}
		if !slices.Equal(array.Bytes(got), array.Bytes(want)) {
			b.Fatalf("%s.mrc differs from the serial result", name)
		}
	}
}
