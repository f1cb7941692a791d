package hostmemory

import (
	"os"
	"strconv"
	"time"
)

// A Meter follows the memory of one task. The zero value is ready for use.
//
// A process's resident size is cheap to read, but counts in full the pages that it shares with those that it has
// forked. Its proportional size is right, but the kernel must walk all its pages for it. So a Meter adds up resident
// sizes, and only now and then finds out by how much that sum is too high.
type Meter struct {
	// Now and Peak are in bytes. Mapped is the most that one process has had of mapped files, which do not count.
	Now, Peak, Mapped int64

	// At the last walk: the sum of the resident sizes, the excess in it, and when the walk ended and how long it took.
	resident, excess int64
	walked           time.Time
	took             time.Duration
}

// A walk is followed by a pause of so many times its length: the first if the sizes have changed much, else the second.
const busyPause, calmPause = 20, 2000

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Measure reads the task's processes. With hurry it walks no pages, and may then report too little.
func (m *Meter) Measure(pids []int, hurry bool) {
	var resident, largest int64
	sizes := make([]int64, len(pids))
	for i, pid := range pids {
		status := readNumbers(procFile(pid, "status"))
		size, known := status.find("RssAnon")
		if !known { // before Linux 4.5
			size = status.sum("VmRSS")
		}
		sizes[i] = size + status.sum("RssShmem")
		resident += sizes[i]
		largest = max(largest, sizes[i])
		m.Mapped = max(m.Mapped, status.sum("RssFile"))
	}
	changed := max(resident-m.resident, m.resident-resident) > m.Now/16
	pause := time.Since(m.walked)
	switch {
	case resident-largest <= largest/16:
		m.resident, m.excess = resident, 0
		m.Now = resident
	case !hurry && (pause > calmPause*m.took || changed && pause > busyPause*m.took):
		m.Now = m.walk(pids, sizes)
		m.resident, m.excess = resident, resident-m.Now
	case changed:
		m.Now = min(max(m.Now, largest), resident)
	default:
		m.Now = max(resident-m.excess, largest)
	}
	m.Peak = max(m.Peak, m.Now)
}

// walk adds up the proportional sizes. Where the kernel does not give one, the resident size stands in.
func (m *Meter) walk(pids []int, sizes []int64) (total int64) {
	began := time.Now()
	for i, pid := range pids {
		rollup := readNumbers(procFile(pid, "smaps_rollup"))
		if anonymous, known := rollup.find("Pss_Anon"); known {
			total += anonymous + rollup.sum("Pss_Shmem")
		} else if all, known := rollup.find("Pss"); known { // before Linux 5.3
			total += min(all, sizes[i])
		} else if readNumbers(procFile(pid, "status")).sum("VmRSS") > 0 {
			total += sizes[i]
		}
	}
	m.walked = time.Now()
	m.took = m.walked.Sub(began)
	return total
}

// Offer makes processes the first that the kernel's OOM killer takes, or gives them this process's standing again.
// Their children inherit it.
func Offer(pids []int, first bool) {
	score := []byte("1000")
	if !first {
		score = ownScore()
	}
	setScore(pids, score)
}

// OfferSelf offers this process until undo is called, so that a child is offered from its start.
func OfferSelf() (undo func()) {
	self, before := []int{os.Getpid()}, ownScore()
	Offer(self, true)
	return func() { setScore(self, before) }
}

func ownScore() []byte {
	score, _ := os.ReadFile("/proc/self/oom_score_adj")
	return score
}

func setScore(pids []int, score []byte) {
	for _, pid := range pids {
		_ = os.WriteFile(procFile(pid, "oom_score_adj"), score, 0) // the process may have ended
	}
}

// OwnPeak is the largest resident size that this process has had.
func OwnPeak() int64 { return readNumbers("/proc/self/status").sum("VmHWM") }
