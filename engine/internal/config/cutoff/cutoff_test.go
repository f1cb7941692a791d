package cutoff

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestJudging(t *testing.T) {
	metrics := maps.All(map[string]float64{"resolution": 7.25, "ns/day": 3, "count": 2, "loss": math.NaN()})
	for text, want := range map[string]string{
		"resolution < 8 and count >= 2": "",
		"1 < ns_day < 4":                "",
		"abs(resolution - 7) < 0.1":     "resolution = 7.25, and keep asks for abs(resolution - 7) < 0.1",
		"loss < 1":                      "loss = NaN, and keep asks for loss < 1",
		"resoluton < 6":                 `it did not report the metric "resoluton", which keep needs (did you mean "resolution"?)`,
	} {
		c, err := Parse(text)
		if err != nil {
			t.Fatal(text, err)
		}
		got, err := c.Judge(metrics)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{"", "true", "resolution", "resolution = 6", "a < 'x'", "a.b < 1", "f(a)"} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestLimitsAreThePlainComparisons(t *testing.T) {
	const text = "a < 6 && 0.5 <= b < 2e1 and c * 2 > 3 or (d>=-1)"
	var got []string
	for _, l := range Limits(text) {
		got = append(got, fmt.Sprint(l.Name, " ", l.Upper, " ", l.Value, " ", text[l.From:l.To]))
	}
	if want := []string{"a true 6 6", "b false 0.5 0.5", "b true 20 2e1", "d false -1 -1"}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a < 6 and not (b > 1e3)")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := Parse(text); err == nil {
			_, _ = c.Judge(maps.All(map[string]float64{"a": 1, "b": 2}))
		}
		for _, l := range Limits(text) {
			if l.From >= l.To || l.To > len(text) {
				t.Errorf("%+v", l)
			}
		}
	})
}
