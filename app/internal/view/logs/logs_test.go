package logs

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"drover/engine/api"
)

// A file is one log, and counts what is read of it.
type file struct {
	api.Files
	data []byte
	read int
}

func (f *file) ReadFile(_ context.Context, q api.ReadQuery) (api.Chunk, error) {
	if q.Limit == 0 || q.Limit > api.MaxRead {
		q.Limit = api.MaxRead
	}
	rest := f.data[min(int(q.Offset), len(f.data)):]
	data := bytes.Clone(rest[:min(q.Limit, len(rest))])
	f.read += len(data)
	return api.Chunk{Data: data, Offset: q.Offset, Size: int64(len(f.data))}, nil
}

func texts(p Part) (all []string) {
	for _, line := range p.Lines {
		all = append(all, line.Text)
	}
	return all
}

func follow(t *testing.T, f *file, last Part) Part {
	t.Helper()
	p, err := Follow(t.Context(), f, api.RunPath{Run: 1}, last)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func samples() map[string][]string {
	wide := func(order binary.ByteOrder) string { return string(encoding{order}.encode("\ufeffÅ 😀\r\nb")) }
	return map[string][]string{
		"a\r\nb\r\n":                        {"a", "b"},
		"\r 10%\r 20%\r100%\ndone":          {"100%", "done"},
		"10%\r20%\r":                        {"20%"},
		"\x1b[1;31mred\x1b[0m\n\n":          {"red", ""},
		"\x1b]0;title\a\x1b(Bplain":         {"plain"},
		"12345\b\b\b\b\bab\tc":              {"ab      c"},
		"\ufeff2 \xc5 \xb5m\x00 Å\n":        {"2 Å µm· Å"},
		wide(binary.LittleEndian):           {"Å 😀", "b"},
		wide(binary.BigEndian):              {"Å 😀", "b"},
		strings.Repeat("x", maxPiece) + "y": {strings.Repeat("x", maxPiece), "y"},
	}
}

func TestLinesReadAsOnATerminal(t *testing.T) {
	for data, want := range samples() {
		if got := texts(follow(t, &file{data: []byte(data)}, Part{})); !slices.Equal(got, want) {
			t.Errorf("%.40q: got %q, want %q", data, got, want)
		}
	}
}

// FuzzFollow checks that a log reads the same in whatever pieces it was written.
func FuzzFollow(f *testing.F) {
	for data := range samples() {
		f.Add([]byte(data), uint8(0))
		f.Add([]byte(data), uint8(2))
	}
	f.Fuzz(func(t *testing.T, data []byte, step uint8) {
		data = data[:min(len(data), 3000)]
		var part Part
		for n := 0; n < len(data); {
			n = min(len(data), n+int(step)+1)
			part = follow(t, &file{data: data[:n]}, part)
		}
		whole := follow(t, &file{data: data}, Part{})
		if !slices.Equal(texts(part), texts(whole)) {
			t.Errorf("in pieces %q, whole %q", texts(part), texts(whole))
		}
		for _, text := range texts(whole) {
			if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\n\x1b") {
				t.Errorf("not fit to show: %q", text)
			}
		}
	})
}

func numbered(n int) *file {
	f := &file{}
	for i := range n {
		f.data = fmt.Appendf(f.data, "line %d loss=%d\n", i, i)
	}
	return f
}

func TestABigLogCostsLittle(t *testing.T) {
	f := numbered(300_000)
	part := follow(t, f, Part{})
	if last := part.Lines[len(part.Lines)-1].Text; !strings.HasPrefix(last, "line 299999") || f.read > 3*reach {
		t.Errorf("read %d bytes, ending with %q", f.read, last)
	}
	for range 20 {
		f.data, f.read = append(f.data, strings.Repeat("more\n", 500)...), 0
		if part = follow(t, f, part); f.read != 2500 || len(part.Lines) > maxLines {
			t.Fatalf("read %d bytes, and holds %d lines", f.read, len(part.Lines))
		}
	}
	f.data = []byte("a new attempt\n")
	if got := texts(follow(t, f, part)); !slices.Equal(got, []string{"a new attempt"}) {
		t.Errorf("after the log began again: %q", got)
	}
}

func TestFindGoesBothWaysAndAcrossReads(t *testing.T) {
	for _, at := range []int64{0, api.MaxRead - 9, api.MaxRead - 3, 2*api.MaxRead - 5} {
		f := &file{data: bytes.Repeat([]byte(".\n"), 3*api.MaxRead/2)}
		copy(f.data[at:], "NeEdle")
		for _, c := range []struct {
			from     int64
			backward bool
			want     int64
		}{{0, false, at}, {at, false, at}, {at + 1, false, -1}, {1 << 40, true, at}, {at + 1, true, at}, {at, true, -1}} {
			if got, err := Find(t.Context(), f, api.RunPath{}, "neeDLE", c.from, c.backward); got != c.want || err != nil {
				t.Errorf("at %d, %+v: got %d, %v", at, c, got, err)
			}
		}
		if part, _ := Around(t.Context(), f, api.RunPath{}, at); !strings.Contains(part.Lines[part.Index(at)].Text, "NeEdle") {
			t.Errorf("the line at %d is not the match", at)
		}
	}
}

func TestSeriesIsBounded(t *testing.T) {
	f, pattern := numbered(5000), regexp.MustCompile(`loss=(?P<value>\S+)`)
	f.data = append(f.data, "loss=nan\nloss=12"...)
	s, err := ReadSeries(t.Context(), f, api.RunPath{}, pattern)
	if err != nil || s.Count != 5002 || s.Last != 12 || len(s.Points) > maxPoints {
		t.Fatalf("%d values in %d points, %v", s.Count, len(s.Points), err)
	}
	for i, v := range s.Points {
		if v != float64(i*s.Step) && i*s.Step != 5000 {
			t.Fatalf("point %d of step %d is %v", i, s.Step, v)
		}
	}
}

func TestSeriesShowsADivergence(t *testing.T) {
	pattern, err := Pattern(`(?i)\bloss[=: ]+(?P<value>[0-9.]+)`)
	if err != nil {
		t.Fatal(err)
	}
	for last, want := range map[string]string{"nan": "NaN", "-nan": "NaN", "inf": "+Inf", "-Infinity": "-Inf", "information": "0.2"} {
		f := &file{data: []byte("Loss: 2.3\nloss 0.9\nloss=0.2\nloss=" + last + "\n")}
		s, err := ReadSeries(t.Context(), f, api.RunPath{}, pattern)
		if err != nil || fmt.Sprint(s.Last) != want || s.Points[0] != 2.3 {
			t.Errorf("after %s: %+v, %v", last, s, err)
		}
	}
}
