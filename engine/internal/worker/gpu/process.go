package gpu

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxCommand is the most of a command line that is passed on.
const maxCommand = 4096

// commandOf returns a process's arguments with spaces between them, or "".
func commandOf(pid int) string {
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/cmdline")
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := io.ReadAll(io.LimitReader(file, maxCommand)) // what could be read is all there is to show
	return strings.ToValidUTF8(strings.ReplaceAll(strings.TrimRight(string(line), "\x00"), "\x00", " "), "?")
}

// bootTime is read once, since it moves with the clock, and a reading that differs is sent to the master.
var bootTime = sync.OnceValue(func() int64 {
	stat, _ := os.ReadFile("/proc/stat")
	_, rest, _ := strings.Cut(string(stat), "\nbtime ")
	number, _, _ := strings.Cut(rest, "\n")
	seconds, _ := strconv.ParseInt(number, 10, 64)
	return seconds
})

// startOf returns when a process started, or the zero time.
func startOf(pid int) time.Time {
	// The field is counted from the end of the program's name. Linux gives it in hundredths of a second since boot.
	const startField, ticksPerSecond = 19, 100
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= startField || bootTime() == 0 {
		return time.Time{}
	}
	ticks, _ := strconv.ParseInt(string(fields[startField]), 10, 64)
	return time.Unix(bootTime()+ticks/ticksPerSecond, 0).UTC()
}
