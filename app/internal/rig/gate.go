package rig

import (
	"os"
	"syscall"
)

// Gate locks a file of that name until it is closed. Tasks that wait in
// "flock --shared" on it then all go on at once.
func (r *Rig) Gate(name string) *os.File {
	r.Helper()
	gate, err := os.Create(r.Path(name))
	r.check(err)
	r.check(syscall.Flock(int(gate.Fd()), syscall.LOCK_EX))
	return gate
}
