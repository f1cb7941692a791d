package series

import (
	"slices"
	"testing"
)

func TestABarThatLagsDoesNotMoveAValueToAnotherRung(t *testing.T) {
	for epochs, want := range map[int][]float32{4: {1, 2}, 9: {1, 3}, 10: {1, 4}, 27: {3, 9}, 30: {4, 10}, 100: {11, 34}} {
		for _, lag := range []float64{0, 0.1} {
			var s Series
			for epoch := 1.0; epoch <= float64(epochs); epoch++ {
				s.Add(epoch, (epoch-lag)/float64(epochs))
			}
			if got := s.Metric("").AtProgress; !slices.Equal(got, want) {
				t.Errorf("with %d epochs and a lag of %v, the rungs have the epochs %v, not %v", epochs, lag, got, want)
			}
		}
	}
}

func TestACurveStaysSmallAndKeepsItsEnds(t *testing.T) {
	var s Series
	for i := 1; i <= 10*MaxPoints; i++ {
		s.Add(float64(i), UnknownProgress)
		if p := s.Curve("").Points; len(p) > MaxPoints || p[0].Report != 1 || p[len(p)-1].Report != i {
			t.Fatalf("after %d values it is %v", i, p)
		}
	}
	if m := s.Metric(""); m.AtProgress != nil || !slices.Equal(m.AtReports, []float32{3, 9, 27, 81, 243, 729}) {
		t.Errorf("%+v", m)
	}
}

func TestAResultAtTheEndIsOnNoRung(t *testing.T) {
	var s Series
	if s.Add(1, 0.99); s.Metric("").AtProgress != nil {
		t.Errorf("%+v", s.Metric(""))
	}
}
