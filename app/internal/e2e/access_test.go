package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/transport"
)

func TestAWrongTokenCertificateOrProtocolIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Serve("--no-local-worker")
	token, err := transport.ParseToken(r.OK("token"))
	if err != nil {
		t.Fatal(err)
	}
	stranger, _ := transport.NewIdentity(transport.NewSeed())
	for cause, text := range map[string]string{
		"token is wrong":   transport.Token{Addrs: token.Addrs, Cert: token.Cert, Secret: "guess"}.Encode(),
		"certificate":      transport.Token{Addrs: token.Addrs, Cert: stranger.Fingerprint(), Secret: token.Secret}.Encode(),
		"cut short":        token.Encode()[:40],
		"not a join token": "hello",
	} {
		result := r.Do("worker", "--join", r.Write("token", text))
		if result.Code == 0 || !strings.Contains(result.Stderr, cause) || strings.Contains(result.Stderr, token.Secret) {
			t.Errorf("for %q: %s", cause, result)
		}
	}

	endpoint, err := transport.ListenUDP("127.0.0.1:0", stranger)
	if err != nil {
		t.Fatal(err)
	}
	defer endpoint.Close()
	_, err = endpoint.Dial(t.Context(), token.Addrs, token.Cert, transport.Greeting{Protocol: 0, Secret: token.Secret, Purpose: "control"})
	reason, _ := transport.Refusal(err)
	wantText(t, reason, "protocol", "run the master's version")
}

func TestAReplacedTokenLetsNobodyInButKeepsThoseWhoJoined(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	master := r.Serve("--no-local-worker")
	old := r.Write("old", r.OK("token"))
	r.Worker("early")
	r.OK("token", "--replace")
	wantText(t, r.Do("worker", "--join", old).Stderr, "replaced")
	master.Stop(syscall.SIGKILL)
	r.Serve("--no-local-worker")
	awaitWorker(r, "early", api.WorkerReady)
	r.Worker("late")
}

func TestWithoutATokenAllSocketsAreOnLoopback(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ss")
	r := rig.New(t)
	r.Submit(logged(1))
	awaitLines(r, "starts", 1)
	sockets := 0
	for line := range strings.Lines(r.StartCommand(exec.Command("ss", "-Hlunp")).Wait().Stdout) {
		for _, pid := range r.Processes("drover") {
			if strings.Contains(line, fmt.Sprintf("pid=%d,", pid)) {
				sockets++
				wantText(t, line, " 127.0.0.1:")
			}
		}
	}
	if sockets != 2 {
		t.Errorf("the master and its worker have %d sockets", sockets)
	}
}

func TestARemoteWorkerGivesUpAfterReconnect(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	master := r.Serve("--no-local-worker")
	worker := r.Worker("far")
	r.Submit(logged(1) + "timeouts.reconnect = '1s'")
	awaitLines(r, "starts", 1)
	master.Stop(syscall.SIGTERM)
	wantText(t, worker.Wait().Stderr, "reconnect")
	if left := r.Processes(""); len(left) > 0 {
		t.Errorf("processes %v are left", left)
	}
}
