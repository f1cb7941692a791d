package units

import (
	"strings"
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "10 min": 10 * time.Minute, "1.5h": 90 * time.Minute, "2d": 2 * day,
		"01:30:00": 90 * time.Minute, "1-00:00:09": day + 9*time.Second, " OFF ": 0, "0": 0, "0s": 0,
		"1h 30m": 90 * time.Minute, "2\u00a0Hours": 2 * time.Hour, "250ms": 250 * time.Millisecond,
		"010s": 10 * time.Second, "0.1ns": 1,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "not a duration", "90": "no unit", "1:30": "hours or minutes", "1,5h": "comma", "-1s": "not a duration",
		"1h30": "not a duration", "3 parsecs": "not a duration", "999999d": "too long", "1:61:00": "not a duration",
	} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseDuration(%q): %v; want %q", text, err, want)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"6 GiB": 6 << 30, "8G": 8 << 30, "8gb": 8 << 30, "512 MB": 512 << 20, "1.5Gi": 3 << 29, "7 B": 7, "0": 0,
	} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{"6": "no unit", "1,5 GB": "comma", "-1G": "not a size", "9 EiB": "too large"} {
		if _, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSize(%q): %v; want %q", text, err, want)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{FormatDuration(0), "off"}, {FormatDuration(day), "24h"}, {FormatDuration(90 * time.Second), "1m30s"},
		{FormatDuration(49*time.Hour + 1500*time.Millisecond), "2d1h1.5s"},
		{Approx(250*time.Second + 3), "4m10s"}, {Approx(-time.Hour), "0s"}, {Approx(1234 * time.Millisecond), "1.2s"},
		{FormatSize(20 << 30), "20 GiB"}, {FormatSize(6246 << 20), "6.1 GiB"}, {FormatSize(1<<30 - 1), "1 GiB"}, {FormatSize(9), "9 B"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"90s", "1.5h", "01:30:00", "off", "2d 3h", "1.000000001s", "1500us", "1.s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := ParseDuration(FormatDuration(d)); d < 0 || again != d || err != nil {
			t.Fatalf("%q is %d, written %q, read back as %d, %v", text, d, FormatDuration(d), again, err)
		}
	})
}

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"6 GiB", "8G", ".5m", "7.9 EiB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := ParseSize(text); err == nil && (n < 0 || !strings.HasSuffix(FormatSize(n), "B")) {
			t.Fatalf("%q is %d, written %q", text, n, FormatSize(n))
		}
	})
}
