package daemon

import (
	"fmt"
	"io"
	"os"

	"drover/engine/home"
	"drover/engine/internal/foreground"
	"drover/engine/internal/master/launch/remote"
	"drover/engine/internal/protocol/hostlock"
	"drover/engine/internal/worker/gpu"
	"drover/engine/internal/worker/supervisor"
)

// Internal runs the helper that args name, as in `drover internal keeper`, and
// returns its exit status. Only drover itself starts helpers, and they may change.
func Internal(args []string) int {
	helpers := map[string]func(args []string) int{
		"keeper": supervisor.Main, "nvml": gpu.Main, "bridge": bridge, "relay": remote.RelayMain,
		"proxy": foreground.ProxyMain,
	}
	if len(args) == 0 || helpers[args[0]] == nil {
		fmt.Fprintln(os.Stderr, "drover: this is not a helper that this version has")
		return 2
	}
	return helpers[args[0]](args[1:])
}

// bridge joins its standard streams to the master's socket, for a client that
// attaches over ssh. If it has to start a master, that master outlives the session.
func bridge([]string) int {
	conn, err := dialOrSpawn()
	if err != nil {
		fmt.Fprintln(os.Stderr, "drover:", err)
		return 1
	}
	fmt.Print(hostlock.BridgeMark)
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.Close()
	}()
	_, _ = io.Copy(os.Stdout, conn)
	return 0
}

func dialOrSpawn() (io.ReadWriteCloser, error) {
	h, err := home.Find()
	if err == nil {
		err = hostlock.Revive(h)
	}
	if err != nil {
		return nil, err
	}
	return hostlock.Dial(h)
}
