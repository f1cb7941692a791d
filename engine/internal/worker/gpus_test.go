package worker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drover/engine/api"
	"drover/engine/gputest"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/protocol/ranks"
)

func withCards(t *testing.T, cards ...gputest.Card) *gputest.Driver {
	driver := gputest.New(t, cards...)
	for _, entry := range append(driver.Env(), "CUDA_VISIBLE_DEVICES=") {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	_ = os.Unsetenv("CUDA_VISIBLE_DEVICES")
	return driver
}

func onCard(index, card int, memory int64) messages.Start {
	start := task(index, messages.SlotID(1+index))
	start.GPUs = []string{gputest.UUID(card)}
	start.Memory = memory
	return start
}

func TestMemoryIsCreditedToTheTaskThatHoldsIt(t *testing.T) {
	for name, foreignPIDs := range map[string]bool{"on the host": false, "in a container": true} {
		t.Run(name, func(t *testing.T) {
			withCards(t, gputest.Card{}, gputest.Card{Used: gputest.GiB}).ForeignPIDs(foreignPIDs)
			m := newMaster(t)
			m.submit(command(`echo $CUDA_VISIBLE_DEVICES; $GPU_ALLOC 2048; ` + awaitGo))
			m.start(onCard(0, 1, 2*gputest.GiB))
			m.until("the task's memory shows", func() bool { return len(m.gpus[1].Uses) > 0 })
			card := m.gpus[1]
			if use := card.Uses[0]; use.ID != id(0) || use.Memory != 2*gputest.GiB || len(card.Others) != 1 {
				t.Errorf("the card has the uses %+v and the others %+v", card.Uses, card.Others)
			}

			m.letGo()
			m.ended(0, messages.Succeeded)
			if uses := m.gpus[1].Uses; len(uses) > 0 {
				t.Errorf("the end came before the reading that frees %+v", uses)
			}
			m.wantStdout(0, "1\nready\n")
		})
	}
}

func TestMemoryIsCheckedAgainBeforeTheStart(t *testing.T) {
	driver := withCards(t, gputest.Card{})
	m := newMaster(t)
	m.submit(command(awaitGo))
	m.start(onCard(0, 0, 10*gputest.GiB))
	m.printed(0, "ready")

	// Of 24 GiB, another program takes 8, and 10 are promised to task 0 but not allocated.
	driver.Change(0, func(c *gputest.Card) { c.Used = 8 * gputest.GiB })
	m.start(onCard(1, 0, 10*gputest.GiB))
	if end := m.ended(1, messages.NoRoom); !strings.Contains(end.Reason, "only 6 GiB free") {
		t.Errorf("the reason is %q", end.Reason)
	}
	// A later, lower figure for the run holds for task 0 too.
	m.start(onCard(2, 0, 8*gputest.GiB))
	m.printed(2, "ready")
}

func TestAFailureOnAFaultyCardIsAnInterruption(t *testing.T) {
	driver := withCards(t, gputest.Cards(2)...)
	m := newMaster(t)
	m.submit(command(awaitGo + "; exit 1"))
	m.start(onCard(0, 0, 0), onCard(1, 1, 0))
	m.printed(0, "ready")
	m.printed(1, "ready")
	driver.Xid(1, 79)
	m.letGo()
	m.ended(0, messages.Failed)
	if end := m.ended(1, messages.Interrupted); !strings.Contains(end.Reason, "Xid 79") {
		t.Errorf("the reason is %q", end.Reason)
	}
}

func TestAGangMemberSeesItsHostsCards(t *testing.T) {
	withCards(t, gputest.Cards(3)...)
	m := newMaster(t)
	m.submit(command(`echo "$RANK of $WORLD_SIZE: $LOCAL_RANK in $CUDA_VISIBLE_DEVICES, at $MASTER_PORT"`) + "gang = 2")
	gang := messages.Gang{Run: 1, Groups: 1, Port: 1234}
	starts := []messages.Start{onCard(0, 2, 0), onCard(ranks.FirstMember, 0, 0)}
	for rank := range starts {
		starts[rank].Count = 1
		peer := messages.Peer{ID: string(m.conn.Peer)}
		gang.Members = append(gang.Members, messages.Member{Peer: peer, LocalRank: rank, GPUs: starts[rank].GPUs})
	}
	m.send(messages.Down{Gangs: []messages.Gang{gang}, Starts: starts})
	m.ended(0, messages.Succeeded)
	m.ended(ranks.FirstMember, messages.Succeeded)
	m.wantStdout(0, "0 of 2: 0 in 2,0, at 1234\n")
	m.wantFile(filepath.Join(outdir.Task(m.output, 0), api.RankDirPrefix+"1", api.StdoutLog), "1 of 2: 1 in 2,0, at 1234\n")
}
