package merge

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
)

// A network is where the master and the workers run. Without namespaces it is loopback.
type network struct {
	masterSpace, workerSpace string
	masterAddr, workerAddr   string
}

func loopback() network { return network{masterAddr: "127.0.0.1"} }

// shaped gives the master a namespace of its own, behind a link of 1 Gbit/s each way.
func shaped(b *testing.B) network {
	rig.Need(b, "ip", "tc")
	n := network{
		masterSpace: fmt.Sprint("drover-master-", os.Getpid()), masterAddr: "10.77.0.1",
		workerSpace: fmt.Sprint("drover-workers-", os.Getpid()), workerAddr: "10.77.0.2",
	}
	for _, space := range []string{n.masterSpace, n.workerSpace} {
		if out, err := exec.Command("ip", "netns", "add", space).CombinedOutput(); err != nil {
			b.Skipf("network namespaces need root: %s", out)
		}
		b.Cleanup(func() { _ = exec.Command("ip", "netns", "delete", space).Run() })
	}
	lines := []string{fmt.Sprintf("ip -n %s link add wire type veth peer name wire netns %s", n.masterSpace, n.workerSpace)}
	for space, addr := range map[string]string{n.masterSpace: n.masterAddr, n.workerSpace: n.workerAddr} {
		lines = append(lines,
			"ip -n "+space+" address add "+addr+"/24 dev wire", "ip -n "+space+" link set wire up", "ip -n "+space+" link set lo up",
			"tc -n "+space+" qdisc add dev wire root tbf rate 1gbit burst 256kb latency 20ms")
	}
	for _, line := range lines {
		words := strings.Fields(line)
		if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
			b.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	return n
}

// within returns cmd as run in a namespace, if one is named. It keeps its process id.
func within(space string, cmd *exec.Cmd) *exec.Cmd {
	if space == "" {
		return cmd
	}
	return under([]string{"ip", "netns", "exec", space}, cmd)
}

func under(prefix []string, cmd *exec.Cmd) *exec.Cmd {
	line := slices.Concat(prefix, cmd.Args)
	wrapped := exec.Command(line[0], line[1:]...)
	wrapped.Dir, wrapped.Env = cmd.Dir, cmd.Env
	return wrapped
}
