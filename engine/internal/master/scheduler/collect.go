package scheduler

// collecting is the part that has each task's outputs gathered in one folder.
type collecting struct {
	*run
	// underWay counts the effects that have not been answered.
	underWay int
	// blocked lists the tasks whose outputs wait for room in that folder.
	blocked []int
}

// Collected answers [Collect] for the attempt with that serial.
type Collected struct {
	Index  int
	Serial uint32
	// Err fails the task.
	Err error
	// Blocked is a cause for which the task is not to blame. The run pauses, and tries again when it goes on.
	Blocked string
}

func (c *collecting) hear(e Event) {
	switch e := e.(type) {
	case taskSucceeded:
		row := c.Tasks.Get(int(e))
		row.Uncollected = true
		c.rows.set(int(e), row)
		c.collect(int(e))
	case restored:
		c.collect(int(e))
	case Collected:
		c.collected(e)
	case flushing:
		for ; len(c.blocked) > 0 && c.stage() == going; c.blocked = c.blocked[1:] {
			c.collect(c.blocked[0])
		}
	case takenBack:
		if row := c.Tasks.Get(e.index); !e.was.Uncollected {
			row.Replaces = true
			c.rows.set(e.index, row)
		}
	case withdrawn:
		c.s.out.effect(Effect{Kind: Uncollect, Run: c.ID, Index: int(e)})
	}
}

func (c *collecting) owes() debt {
	return owesTasks.when(c.underWay > 0 || len(c.blocked) > 0 && c.stage() != stopping)
}

func (c *collecting) collect(index int) {
	if row := c.Tasks.Get(index); row.Uncollected {
		c.underWay++
		c.s.out.effect(Effect{Kind: Collect, Run: c.ID, Index: index, Serial: row.Serial})
	}
}

func (c *collecting) collected(e Collected) {
	c.underWay--
	if e.Blocked != "" {
		c.blocked = append(c.blocked, e.Index)
		diskTrouble(c.run, e.Blocked)
		return
	}
	row := c.Tasks.Get(e.Index)
	if !row.Uncollected || row.Serial != e.Serial {
		return
	}
	row.Uncollected = false
	c.rows.set(e.Index, row)
	if e.Err != nil {
		c.rows.fail(e.Index, e.Err.Error())
	} else {
		c.tell(taskCollected(e.Index))
	}
}
