package gpu

import (
	"os/user"
	"strconv"
	"syscall"

	"drover/engine/internal/proc"
)

// userNames remembers names by user id, since a look-up may go to a server.
type userNames map[uint32]string

func (u userNames) describe(pid int, memory *int64) Process {
	described := Process{PID: pid, Memory: memory}
	var owner syscall.Stat_t
	p, found := proc.Find(pid)
	if !found || syscall.Stat("/proc/"+strconv.Itoa(pid), &owner) != nil {
		return described
	}
	if _, known := u[owner.Uid]; !known {
		u[owner.Uid] = strconv.Itoa(int(owner.Uid))
		if account, err := user.LookupId(u[owner.Uid]); err == nil {
			u[owner.Uid] = account.Username
		}
	}
	described.Name, described.User, described.Ancestors = p.Name, u[owner.Uid], p.Ancestors()
	return described
}
