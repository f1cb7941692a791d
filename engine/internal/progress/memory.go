package progress

import (
	"math"
	"strings"
)

var (
	// gpuExhausted holds the words of PyTorch, JAX, CuPy, CUDA and RELION.
	gpuExhausted = [...]string{
		"CUDA out of memory",
		"CUDA error: out of memory",
		"RESOURCE_EXHAUSTED: Out of memory while trying to allocate",
		"RESOURCE_EXHAUSTED: Failed to allocate request",
		"Out of memory allocating",
		"cudaErrorMemoryAllocation",
		"CUDA_ERROR_OUT_OF_MEMORY",
		"CudaCustomAllocator out of memory",
		"You ran out of memory on the GPU",
	}
	tensorFlowExhausted = matcher("OOM when allocating", `OOM when allocating tensor.*device:GPU:\d`)
	refusedSize         = matcher("llocat", `(?:[Tt]ried to allocate|trying to allocate|allocate request for|memory allocating) ([\d,.]+) ?(?:([KMGT])i?B|B|bytes)`)
)

// memoryWatch looks for the messages that programs print when a GPU is full.
type memoryWatch struct {
	exhausted bool
	wanted    int64
	// afterHost is set by a line about the host's memory. GROMACS wraps its
	// message, which puts CUDA's error name on the line after.
	afterHost bool
}

func (w *memoryWatch) read(text string) {
	afterHost := w.afterHost
	w.afterHost = strings.Contains(text, "Host") && containsAny(text, "cudaMallocHost", "cudaHostAlloc", "cuMemHostAlloc")
	if w.afterHost || !containsAny(text, "emory", "EMORY", "OOM", "EXHAUSTED") {
		return
	}
	if afterHost && strings.Contains(text, "cudaErrorMemoryAllocation") {
		return
	}
	if !containsAny(text, gpuExhausted[:]...) && tensorFlowExhausted(text) == nil {
		return
	}
	w.exhausted = true
	if m := refusedSize(text); m != nil {
		size := number(m[1])
		if m[2] != "" {
			size *= math.Pow(1024, float64(1+strings.Index("KMGT", m[2])))
		}
		if size < 1<<60 {
			w.wanted = int64(size)
		}
	}
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
