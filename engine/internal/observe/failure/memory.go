package failure

import (
	"bytes"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A message about GPU memory has three parts, in any order and sometimes over two
// lines: memory ran out, it was a GPU's, and nothing says that it was the host's.
var (
	shortage = expression(`(?i:out[ _-]?of[ _](?:(?:gpu|cuda|device|video) )?memory|OutOfMemory|` +
		`memory (?:was|is) insufficient|(?:insufficient|not enough) (?:\w+ ){0,2}memory|` +
		`MemoryAllocation|_ALLOC(?:ATION)?_FAIL|resource.exhausted: failed to alloc|` +
		`(?:failed to|unable to|cannot|could not) allocate (?:\S+ ){0,4}(?:gpu|cuda|device) memory)|\bOOM\b`)
	ofGPU = expression(`(?i:cuda|\bgpus?(?:\b|_)|\bcu(?:mem|blas|dnn|fft|solver|sparse|rand|py|tensor)|\.cuh?\b|` +
		`\bnccl|\bvram\b|device memory|\bhip(?:\b|malloc|error|blas|fft)|\bCL_MEM_)|\(error-code 2\)|` +
		// JAX, CuPy and the training loops that go back to fairseq's do not name the GPU.
		`(?i:resource.exhausted: (?:out of memory|failed to allocate request))|Out of memory allocating [\d,]+ bytes|` +
		`ran out of memory(?:, (?:skipping|retrying)| with exception)`)
	ofHost = expression(`(?i)mallochost|allochost|hostalloc|host_?register|on host|host[ _]memory|_host_|pinned|` +
		`device:cpu|cpu_?allocator|allocator \((?:mkl)?cpu|oom.kill|^srun:|slurmstepd`)
	// hypothetical matches the start of advice, and of source code in a traceback.
	hypothetical = expression(`(?i)\b(?:if|avoid|prevent|in case|may|might|can cause|risk|except|no)\b` +
		`(?:[^.:;]|\.\w)*\.?$`)
	// settingName matches the rest of a name that is given a value, in a list of settings.
	settingName = expression(`^\w*(?:=|['"]: )`)
	// reserving matches TensorFlow or JAX failing to reserve most of a card. They then ask for less.
	reserving = expression(`failed to allocate \S+ \(\d+ bytes\) from device`)
	// starved matches the exceptions that a full card causes, although they do not mention memory.
	starved = expression(`(?i)exhausted|blas|cudnn|\bdnn\b|convolution algorithm|` +
		`dst tensor is not initialized|failed to create session`)

	refusedSize = expression(`(?:[Tt]ried to allocate|trying to allocate|allocate request for|memory allocating) ` +
		`([\d,.]+) ?(?:([KMGT])i?B|B|bytes)`)
)

// expression compiles a regular expression on first use, since most processes never need it.
func expression(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// Every message about memory holds one of memoryWords.
var memoryWords = [...]string{"emory", "EMORY", "_FAIL", "OOM", "XHAUSTED"}

// MayMentionMemory is false for output that certainly holds no message about memory.
func MayMentionMemory(output []byte) bool {
	return slices.ContainsFunc(memoryWords[:], func(word string) bool { return bytes.Contains(output, []byte(word)) })
}

// A line with none of shortageClues, such as a report of memory in use, skips the slow expressions.
var shortageClues = [...]string{"out of", "out_of", "out-of", "outof", "insufficient", "enough", "alloc", "oom"}

// The usual OOM messages hold one of memoryClues, and reports of memory in use do not.
// The clues are grouped by a part that they share, so that few searches find them all.
var memoryClues = [...]struct {
	shared string
	texts  []string
}{
	{"emory", []string{"of memory", "of GPU memory", "cient GPU memory", "memory was", "MemoryAlloc"}},
	{"O", []string{"OF_MEMORY", "OOM", "OC_FAIL", "ON_FAIL", "OURCE_EX"}},
}

// MemoryClues yields the offsets in output around which a message about GPU memory
// may stand. It is much faster than reading the lines.
func MemoryClues(output []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, clues := range memoryClues {
			for at := range Occurrences(output, clues.shared) {
				if holdsAt(output, at, clues.shared, clues.texts) && !yield(at) {
					return
				}
			}
		}
	}
}

// holdsAt reports whether the shared part at that offset belongs to one of the texts.
func holdsAt(output []byte, at int, shared string, texts []string) bool {
	for _, text := range texts {
		start := at - strings.Index(text, shared)
		if start >= 0 && start+len(text) <= len(output) && string(output[start:start+len(text)]) == text {
			return true
		}
	}
	return false
}

// A memoryMessage says how strongly a line shows that GPU memory ran out.
type memoryMessage int

const (
	noMessage memoryMessage = iota
	// A program that could not reserve all it wanted usually goes on with less.
	reservationRefused
	// An allocator's warning is followed by an exception if it mattered.
	allocatorWarning
	allocationFailed
)

// readMemory classifies a line. previous is the line before it on its stream.
func readMemory(previous, text string) memoryMessage {
	if !ContainsAny(text, memoryWords[:]...) || !ContainsAny(strings.ToLower(text), shortageClues[:]...) {
		return noMessage
	}
	at := shortage().FindStringIndex(text)
	if at == nil || hypothetical().MatchString(text[:at[0]]) || settingName().MatchString(text[at[1]:]) ||
		strings.Contains(text, "this is not a failure") {
		return noMessage
	}
	message := text
	if continues(previous) {
		message = previous + " " + text
	}
	switch {
	case !ofGPU().MatchString(message) || ofHost().MatchString(text) || ofHost().MatchString(message):
		return noMessage
	case reserving().MatchString(text):
		return reservationRefused
	case strings.Contains(text, "Allocator (GPU"):
		return allocatorWarning
	}
	return allocationFailed
}

// continues reports whether a line starts an error whose reason is on the next.
func continues(line string) bool {
	if strings.HasPrefix(line, " ") || shortage().MatchString(line) {
		return false
	}
	return ContainsAny(strings.ToLower(line), "error", "failed")
}

// wantedSize returns the size of the refused allocation, or zero if the line does not give it.
func wantedSize(text string) int64 {
	m := refusedSize().FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	size, err := strconv.ParseFloat(strings.ReplaceAll(m[1], ",", ""), 64)
	if m[2] != "" {
		size *= math.Pow(1024, float64(1+strings.Index("KMGT", m[2])))
	}
	if err != nil || size >= 1<<60 {
		return 0
	}
	return int64(size)
}
