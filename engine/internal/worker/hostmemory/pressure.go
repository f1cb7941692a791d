package hostmemory

import (
	"slices"
	"time"
)

const (
	// fastest is how many bytes a second one core can fill, and fillers is how many cores are expected to do so at once.
	fastest = 2 << 30
	fillers = 8
	// reaction is about how long it takes from one look until the memory of a task that is killed at the next is free.
	reaction     = 50 * time.Millisecond
	shortestWait = 10 * time.Millisecond
)

// Wait is how long that many cores need at the least to use up what is free.
func (l Limit) Wait(cores int) time.Duration {
	seconds := float64(l.Free+l.Reserve/2) / float64(fastest*min(cores, fillers))
	return max(time.Duration(min(seconds, 3600)*float64(time.Second)), shortestWait)
}

// Short reports whether a task must end now: the reserve has been touched, or would be gone before a later kill could
// help. before is the limit as it was some time ago.
func (l Limit) Short(before Limit, ago time.Duration) bool {
	if l.Free < 0 || l.Allowance || before.Key != l.Key {
		return l.Free < 0
	}
	coming := float64(before.Free-l.Free) * float64(reaction) / float64(max(ago, shortestWait))
	return coming > float64(l.Free+l.Reserve)
}

// A Task is a running task, as far as the choice of a victim goes.
type Task struct {
	Use int64
	// Spared is set for the task that must go on, so that the work gets done.
	Spared bool
}

// Victim picks the newest task whose end would help against a shortage, from a list with the oldest first.
// It returns -1 if there is none.
func (l Limit) Victim(tasks []Task) int {
	var spare int64
	for _, t := range tasks {
		if !t.Spared {
			spare += t.Use
		}
	}
	if !l.Matters(spare) {
		return -1
	}
	for i, t := range slices.Backward(tasks) {
		if !t.Spared && (l.Matters(t.Use) || t.Use >= spare/int64(2*len(tasks))) {
			return i
		}
	}
	return -1
}

// Kills tells which deaths the OOM killer has caused. The kernel only counts its kills, so each one that is recent
// explains one death.
type Kills struct {
	count int64
	// unclaimed holds the times at which kills were noticed.
	unclaimed []time.Time
}

// killsLinger allows for the time that the kernel takes to free a large process.
const killsLinger = 5 * time.Second

// NewKills starts from the kernel's present count.
func NewKills(count int64) *Kills { return &Kills{count: count} }

// Note takes the kernel's count.
func (k *Kills) Note(count int64, now time.Time) {
	const most = 1024
	k.unclaimed = slices.DeleteFunc(k.unclaimed, func(at time.Time) bool { return now.Sub(at) > killsLinger })
	for range min(count-k.count, most) {
		k.unclaimed = append(k.unclaimed, now)
	}
	k.count = max(k.count, count)
}

// Since reports whether there has been a kill since a task started. With claim, that kill explains no other death.
func (k *Kills) Since(started time.Time, claim bool) bool {
	at := slices.IndexFunc(k.unclaimed, started.Before)
	if at >= 0 && claim {
		k.unclaimed = slices.Delete(k.unclaimed, at, at+1)
	}
	return at >= 0
}
