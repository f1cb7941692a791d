package master

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"drover/engine/api"
	"drover/engine/internal/master/view"
)

// warningOf sums up a run's doubts in a sentence.
func warningOf(v *view.Run) string {
	var parts []string
	if v.Summary.Warning != "" {
		parts = append(parts, v.Summary.Warning)
	}
	if counts := v.Summary.Counts; counts.Warned > 0 {
		commonest := v.Report().Warnings[0].Reason
		parts = append(parts, fmt.Sprintf("%d of %d tasks may be wrong: %s", counts.Warned, counts.Total, commonest))
	}
	return strings.Join(parts, "; ")
}

// notify tells the user of a run's end or first failure.
func (r runWork) notify(event string) {
	v := r.run
	if v.Order.Caller != nil {
		return
	}
	message := fmt.Sprintf("Run %d (%s): a task has failed", v.ID, v.Name)
	if v.Summary.State.Ended() && event == "end" {
		message = fmt.Sprintf("Run %d (%s) %s", v.ID, v.Name, v.Summary.State)
		if v.Summary.State == api.Failed {
			message += ": " + v.Reason
		}
		if warning := warningOf(v); warning != "" {
			message += ". Warning: " + warning
		}
	}
	r.runNotifyCommand(v, event, message)
}

// runNotifyCommand does not wait for the user's command. All that comes from a run reaches the command in variables,
// where it stays text. v is nil for news of a GPU.
func (m *Master) runNotifyCommand(v *view.Run, event, message string) {
	line := m.library.notifyCommand()
	if line == "" {
		return
	}
	cmd := exec.Command("sh", "-c", line)
	cmd.SysProcAttr, cmd.Env = &syscall.SysProcAttr{Setsid: true}, os.Environ()
	if v != nil {
		cmd.Env = append(slices.Clone(v.Order.Env), "DROVER_RUN="+strconv.Itoa(int(v.ID)), "DROVER_NAME="+v.Name,
			"DROVER_STATE="+string(v.Summary.State), "DROVER_OUT="+v.Output, "DROVER_WARNING="+warningOf(v))
	}
	cmd.Env = append(cmd.Env, "DROVER_EVENT="+event, "DROVER_MESSAGE="+message)
	err := cmd.Start()
	// The command may outlive this master, so nothing waits for this goroutine.
	go func() {
		if err == nil {
			err = cmd.Wait()
		}
		if err != nil {
			m.loop.post(func() { m.loop.s.Notify(fmt.Sprintf("The notify command in Settings failed: %v.", err)) })
		}
	}()
}
