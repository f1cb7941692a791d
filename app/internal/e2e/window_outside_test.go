package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/rig/lab"
	"drover/engine/api"
)

func TestWindowAttachesOverSSH(t *testing.T) {
	d := newDesk(t)
	host := lab.New(d.Rig).Host("far")
	ssh, _ := exec.LookPath("ssh")
	d.Write("bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %q -F %q \"$@\"", ssh, host.SSH()))
	d.Export("PATH=" + d.Path("bin") + ":" + os.Getenv("PATH"))
	w := d.Open("--attach", "far")
	w.See("drover: not found")

	host.Shell(fmt.Sprintf("cd %q; mkdir bin; ln -s %q bin/drover", host.Home, rig.Binary(t)))
	w.Click("Command")
	w.Fill("Command", "echo I am on $(uname -n); sleep 600")
	w.Click("Run")
	w.See("I am on far")
	w.Expect("the title names the host", func(s desk.Screen) bool { return strings.HasSuffix(s.Title, "drover on far") })
	w.Click("Timeouts")
	w.Fill("task", "0.1s")
	w.Press("Return")
	w.Click("End 1 task")
	w.Click("Overview")
	w.See("Raise and retry")
	if runs := rig.JSON[[]api.Run](d.Rig, "status"); len(runs) > 0 {
		t.Errorf("the window's own host has %+v", runs)
	}
}

func TestWindowSavesAndOpensTheWebPage(t *testing.T) {
	d := newDesk(t)
	d.Write("bin/xdg-open", fmt.Sprintf("#!/bin/sh\ncat \"$1\" > %q", d.Path("browser")))
	d.Export("PATH=" + d.Path("bin") + ":" + os.Getenv("PATH"))
	d.Finish("name = 'my <sweep>'\ncommand = 'true'")
	w := d.Open()
	w.Click("Report", "Save as a web page…", "Save")
	w.See("Saved")
	wantText(t, d.Read("run-1.html"), "my &lt;sweep&gt;", "</html>")
	w.Click("Open in the browser")
	d.Until("the browser has the page", func() bool { return strings.Contains(d.Read("browser"), "my &lt;sweep&gt;") })
}

func TestWindowNotifiesTheDesktop(t *testing.T) {
	rig.Need(t, "dbus-daemon", "dbus-monitor")
	d := newDesk(t)
	address := "unix:path=" + d.Path("bus")
	d.Export("DBUS_SESSION_BUS_ADDRESS=" + address)
	start := func(name string, args ...string) *rig.Process {
		cmd := exec.Command(name, args...)
		cmd.Env = d.Env
		p := d.StartCommand(cmd)
		d.Until(name+" is ready", func() bool { return p.Output() != "" })
		return p
	}
	start("dbus-daemon", "--nofork", "--print-address", "--config-file", d.Write("bus.xml", `<busconfig><listen>`+address+`</listen>
<policy context="default"><allow send_destination="*"/><allow eavesdrop="true"/><allow own="*"/></policy></busconfig>`))
	bus := start("dbus-monitor", "--session")
	w := d.Open()
	w.See("Nothing has run yet")

	d.Submit("name = 'pair'\ncount = 2\ncommand = '[ {{index}} = 0 ] && exit 1; " + untilGate + "'")
	d.Until("the first failure is announced", func() bool { return strings.Contains(bus.Output(), "A task of pair #1 failed") })
	d.Write("gate", "")
	d.Until("the end is announced", func() bool { return strings.Contains(bus.Output(), `"pair #1 failed"`) })
	if result := w.Process.Stop(syscall.SIGTERM); result.Code != 0 && result.Code != 130 || result.Stderr != "" {
		t.Error(result)
	}
}
