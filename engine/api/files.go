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

// StepTaskDir is like [TaskDir], for a task of a step. With no step, it is the same.
func StepTaskDir(step string, index int) string {
	if step == "" {
		return TaskDir(index)
	}
	return "steps/" + step + "/" + strconv.Itoa(index)
}

// RankDirPrefix starts the name of the folder that holds a gang member's logs. The folder, such as "rank-1", is
// inside the task's folder. Rank 0 has none.
const RankDirPrefix = "rank-"

// LogDir is the path of the folder with the logs of one member of a task. Those
// of rank 0 are the task's own.
func LogDir(index, rank int) string {
	if rank == 0 {
		return TaskDir(index)
	}
	return TaskDir(index) + "/" + RankDirPrefix + strconv.Itoa(rank)
}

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
