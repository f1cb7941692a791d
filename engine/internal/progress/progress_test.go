package progress

import (
	"bytes"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func finish(t *testing.T, stderr string) Outcome {
	p := parser(t, "", "")
	p.Feed(Stderr, []byte(stderr))
	return p.Finish()
}

func TestOutOfMemory(t *testing.T) {
	const no = -1
	for output, wanted := range map[string]int64{
		"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.75 GiB. GPU 0 has":            3840 << 20,
		"RuntimeError: CUDA error: out of memory\n":                                                    0,
		"OOM when allocating tensor with shape[8] on /job:localhost/device:GPU:0 by allocator\n":       0,
		"RESOURCE_EXHAUSTED: Out of memory while trying to allocate 4096 bytes.\n":                     4096,
		"RESOURCE_EXHAUSTED: Failed to allocate request for 2.00MiB (2097152B)\n":                      2 << 20,
		"Out of memory allocating 1,000 bytes (allocated so far: 0 bytes).\n":                          1000,
		"Error creating array: CUDA_ERROR_OUT_OF_MEMORY (2)\n":                                         0,
		mouse(3) + "ERROR: CudaCustomAllocator out of memory\n":                                        0,
		"You ran out of memory on the GPU(s).\n":                                                       0,
		"OOM when allocating tensor with shape[8] on /job:localhost/device:CPU:0 by allocator\n":       no,
		"cudaMallocHost failed: cudaErrorMemoryAllocation\n":                                           no,
		"cudaMallocHost of size 8 bytes failed: CUDA error #2\n(cudaErrorMemoryAllocation): no room\n": no,
		"MemoryError: out of memory\n":                                                                 no,
	} {
		if got := finish(t, output); got.OutOfMemory != (wanted != no) || got.MemoryWanted != max(wanted, 0) {
			t.Errorf("%q: got %+v, want %d", output, got, wanted)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]retryRequest{
		"30s licence server busy\n": {30 * time.Second, "licence server busy"},
		"10 min":                    {10 * time.Minute, ""},
		"9d later\n":                {24 * time.Hour, "later"},
		"whenever you like\n":       {0, "whenever you like"},
	} {
		if got := finish(t, "drover: retry-after "+text); got.RetryAfter != want.after || got.RetryReason != want.reason {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestLastLinesAreWhatATerminalShows(t *testing.T) {
	p := parser(t, "", "")
	p.Feed(Stderr, []byte("\r1 of 2\r2 of 2\r\n\n\x1b]0;title\a\x1b[31mfatal\x1b[0m: \xff\x00"))
	if got := p.LastLine(); got != "fatal: �" {
		t.Errorf("last line = %q", got)
	}
	p.Feed(Stdout, []byte(strings.Repeat("out\n", 50)))
	if got, want := p.Finish().LastLines, strings.Repeat("out\n", 10)+"2 of 2\nfatal: �"; got != want {
		t.Errorf("last lines = %q, want %q", got, want)
	}
}

func TestFloodKeepsTheOpeningAndTheNewest(t *testing.T) {
	for name, filler := range map[string]string{"lines": "some chatter\n", "one line": "x", "binary": "\x00\x1b]\xfe"} {
		p := parser(t, "", "")
		p.Feed(Stdout, []byte("2000 steps,      2.0 ps.\n"))
		p.Feed(Stderr, []byte("CUDA error: out of memory\n"))
		chunk := bytes.Repeat([]byte(filler), 50_000/len(filler))
		for range 400 {
			p.Feed(Stdout, chunk)
		}
		p.Feed(Stdout, []byte("\nstep 500, will finish soon"))
		if s := &p.streams[Stdout]; len(s.queue) > Budget || len(s.text) > maxLine {
			t.Errorf("%s: holds %d and %d bytes", name, len(s.queue), len(s.text))
		}
		if p.Status().Fraction != 0.25 || !p.Finish().OutOfMemory {
			t.Errorf("%s: got %+v and %+v", name, p.Status(), p.Finish())
		}
	}
}

func FuzzParser(f *testing.F) {
	for _, s := range samples() {
		f.Add([]byte(s.output), uint8(7))
	}
	f.Fuzz(func(t *testing.T, output []byte, step uint8) {
		p := parser(t, "", "")
		for len(output) > 0 {
			n := min(int(step)+1, len(output))
			p.Feed(Stream(n%2), output[:n])
			output = output[n:]
			if s := p.Status(); !(s.Fraction >= 0 && s.Fraction <= 1) || !utf8.ValidString(s.Phase) {
				t.Fatalf("status %+v", s)
			}
		}
		if o := p.Finish(); !utf8.ValidString(o.LastLines) || strings.ContainsAny(o.LastLines, "\x1b\r") || o.MemoryWanted < 0 {
			t.Fatalf("outcome %+v", o)
		}
	})
}
