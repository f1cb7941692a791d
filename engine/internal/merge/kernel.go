package merge

import "drover/engine/array"

// kernels are the inner loops for one element type.
type kernels struct {
	addFloats   func(sums []float64, raw []byte)
	addIntegers func(sums []int64, raw []byte)
	contest     func(c *contest, raw []byte) []uint16
}

func kernelsFor(t array.Type) kernels {
	switch t {
	case array.Int8:
		return kernelsOf[int8]()
	case array.Uint8:
		return kernelsOf[uint8]()
	case array.Int16:
		return kernelsOf[int16]()
	case array.Uint16:
		return kernelsOf[uint16]()
	case array.Int32:
		return kernelsOf[int32]()
	case array.Uint32:
		return kernelsOf[uint32]()
	case array.Int64:
		return kernelsOf[int64]()
	case array.Uint64:
		return kernelsOf[uint64]()
	case array.Float64:
		return kernelsOf[float64]()
	}
	return kernelsOf[float32]()
}

func kernelsOf[T array.Number]() kernels {
	return kernels{add[float64, T], add[int64, T], challenge[T]}
}

func add[S, T array.Number](sums []S, raw []byte) {
	values := array.View[T](raw)[:len(sums)]
	i := 0
	for ; i+8 <= len(sums); i += 8 {
		s, v := (*[8]S)(sums[i:i+8:i+8]), (*[8]T)(values[i:i+8:i+8])
		s[0] += S(v[0])
		s[1] += S(v[1])
		s[2] += S(v[2])
		s[3] += S(v[3])
		s[4] += S(v[4])
		s[5] += S(v[5])
		s[6] += S(v[6])
		s[7] += S(v[7])
	}
	for ; i < len(sums); i++ {
		sums[i] += S(values[i])
	}
}

// A contest is a chunk of a min or max.
type contest struct {
	highest bool
	// best holds the leading values, owners the tasks that they came from, and
	// challengers the task of each value that is offered.
	best                []byte
	owners, challengers []uint32
	places              [chunk]uint16
}

// challenge offers values, and returns the places at which they won.
func challenge[T array.Number](c *contest, raw []byte) []uint16 {
	values := array.View[T](raw)
	best := array.View[T](c.best)[:len(values)]
	low, high := values, best
	if !c.highest {
		low, high = best, values
	}
	won := c.places[:0]
	for _, i := range c.places[:notBelow(&c.places, low, high)] {
		v, b := values[i], best[i]
		wins := low[i] > high[i]
		if !wins {
			// A tie, or at least one NaN.
			if vNaN, bNaN := isNaN(v), isNaN(b); vNaN == bNaN {
				wins = c.challengers[i] < c.owners[i]
			} else {
				wins = bNaN
			}
		}
		if wins {
			best[i], c.owners[i] = v, c.challengers[i]
			won = append(won, i)
		}
	}
	return won
}

func isNaN[T array.Number](v T) bool { return v != v } //nolint:gocritic,staticcheck // only a NaN differs from itself

// notBelow lists the places at which a is not less than b, and counts them. It
// has no branch that depends on the data, which would be mispredicted often.
func notBelow[T array.Number](places *[chunk]uint16, a, b []T) int {
	b = b[:len(a)]
	n := uint(0)
	for i, v := range a {
		places[n%chunk] = uint16(i)
		step := uint(1)
		if v < b[i] {
			step = 0
		}
		n += step
	}
	return int(n)
}

// take copies the elements at the given places from src to dst.
func take(dst, src []byte, size int, places []uint16) {
	switch size {
	case 1:
		takeAs[uint8](dst, src, places)
	case 2:
		takeAs[uint16](dst, src, places)
	case 4:
		takeAs[uint32](dst, src, places)
	default:
		takeAs[uint64](dst, src, places)
	}
}

func takeAs[T array.Number](dst, src []byte, places []uint16) {
	to, from := array.View[T](dst), array.View[T](src)
	for _, i := range places {
		to[i] = from[i]
	}
}
