package gpu

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const visibleVariable = "CUDA_VISIBLE_DEVICES"

// An inventory turns the child's answers into readings. It remembers what must
// outlast a child: which card was where, and which have reported errors.
type inventory struct {
	// visible is the worker's own CUDA_VISIBLE_DEVICES, if limited is set.
	visible string
	limited bool
	known   map[int]card
	xids    map[int]uint64
}

func newInventory(visible string, limited bool) *inventory {
	return &inventory{visible: visible, limited: limited, known: map[int]card{}, xids: map[int]uint64{}}
}

func (v *inventory) reading(cards []card) Reading {
	cards = v.complete(cards)
	// CUDA does not count a card that it cannot open, and has no numbers for
	// MIG instances.
	byUUID := slices.ContainsFunc(cards, func(c card) bool { return c.Partitioned || c.Forbidden })
	var r Reading
	selected := v.selection(cards)
	for _, c := range cards {
		for _, d := range c.devices() {
			if v.limited && !selected[d.UUID] {
				continue
			}
			if d.ID = strconv.Itoa(d.Index); byUUID {
				d.ID = d.UUID
			}
			r.Devices = append(r.Devices, d)
		}
	}
	switch {
	case len(cards) == 0:
		r.Note = "the NVIDIA driver lists no GPU"
	case len(r.Devices) == 0:
		r.Note = fmt.Sprintf("%s=%s names none of this host's GPUs", visibleVariable, v.visible)
	}
	return r
}

// complete gives failing cards the names that they had, and adds those that the
// driver no longer lists.
func (v *inventory) complete(cards []card) []card {
	for index := len(cards); index < len(v.known); index++ {
		listed := slices.ContainsFunc(cards, func(c card) bool { return c.UUID == v.known[index].UUID })
		if !listed {
			cards = append(cards, card{Device: Device{Index: index, Problem: "the driver no longer lists it"}})
		}
	}
	for i := range cards {
		c := &cards[i]
		if c.Xid != 0 {
			v.xids[c.Index] = c.Xid
		}
		if xid := v.xids[c.Index]; xid != 0 && c.Problem == "" {
			c.Problem = fmt.Sprintf("it reported the hardware error Xid %d", xid)
		}
		if before, seen := v.known[c.Index]; seen && c.Problem != "" && (c.UUID == "" || len(c.Instances) == 0) {
			c.UUID, c.Name, c.Partitioned = before.UUID, before.Name, before.Partitioned
			for _, instance := range before.Instances {
				c.Instances = append(c.Instances, instance.identity())
			}
		}
		if c.UUID == "" {
			c.UUID, c.Name = "unidentified-"+strconv.Itoa(c.Index), "unidentified GPU"
		}
		v.known[c.Index] = *c
	}
	return cards
}

// devices lists what tasks can be given of a card.
func (c card) devices() []Device {
	if len(c.Instances) == 0 {
		if c.Partitioned && c.Problem == "" {
			c.Problem = "MIG is on, and it has no instance that this user may use"
		}
		return []Device{c.Device}
	}
	instances := slices.Clone(c.Instances)
	for i := range instances {
		if c.Problem != "" {
			instances[i].Problem = c.Problem
		}
	}
	return instances
}

// selection returns the UUIDs that CUDA_VISIBLE_DEVICES names. As in CUDA, an
// entry is an index or the start of a UUID, and the first bad one ends the list.
func (v *inventory) selection(cards []card) map[string]bool {
	cards = slices.DeleteFunc(slices.Clone(cards), func(c card) bool { return c.Forbidden })
	selected := map[string]bool{}
	for entry := range strings.SplitSeq(v.visible, ",") {
		entry = strings.TrimSpace(entry)
		names := func(uuid string) bool { return len(entry) > len("GPU-") && strings.HasPrefix(uuid, entry) }
		var matches [][]Device
		for position, c := range cards {
			if entry == strconv.Itoa(position) || names(c.UUID) {
				matches = append(matches, c.devices())
			}
			for _, instance := range c.Instances {
				if names(instance.UUID) {
					matches = append(matches, []Device{instance})
				}
			}
		}
		if len(matches) != 1 {
			break
		}
		for _, d := range matches[0] {
			selected[d.UUID] = true
		}
	}
	return selected
}
