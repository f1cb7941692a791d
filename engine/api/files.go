package api

import (
	"strconv"
	"time"
)

// A RunPath is a path with slashes inside a run's output folder.
type RunPath struct {
	Run  RunID
	Path string
}

// The names of the latest attempt's logs in a task's folder.
const (
	StdoutLog = "stdout.log"
	StderrLog = "stderr.log"
)

// TaskDir is the path of a task's folder inside the output folder.
func TaskDir(index int) string { return "tasks/" + strconv.Itoa(index) }

// A File is an entry of a folder.
type File struct {
	Name     string
	Size     int64
	Dir      bool
	Modified time.Time
}

// MaxRead is the most bytes that one read returns.
const MaxRead = 1 << 20

// A ReadQuery asks for part of a file.
type ReadQuery struct {
	RunPath
	// Offset counts from the end when it is negative.
	Offset int64
	// Limit zero means [MaxRead].
	Limit int
}

// A Chunk is part of a file.
type Chunk struct {
	Data []byte
	// Offset is where Data starts, and Size the whole file's length.
	Offset, Size int64
}
