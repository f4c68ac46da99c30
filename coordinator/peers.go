package coordinator

import (
	"context"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/schedule"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// peers is what a cluster knows of the steps that its workers take together. In those the course
// moves only each member's step and scales, and its vectors stay as they were at the last recall.
type peers struct {
	first     uint64      // added to the numbers of attempts, so that no other coordinator's are the same
	states    []*nn.State // the course's, of every member
	recalled  []nn.State  // the step and scales that go with their vectors
	addresses []string    // of the latest group
	group     []*link
}

// follow notes the course's states. New ones, as at a refit, are not those that any worker holds.
func (c *cluster) follow(states []*nn.State) {
	if !slices.Equal(c.states, states) {
		c.states = slices.Clone(states)
		c.schedule.Forget()
	}
	if c.job.Peers && !c.schedule.Away() {
		c.mark()
	}
}

func (c *cluster) mark() {
	c.recalled = c.recalled[:0]
	for _, s := range c.states {
		c.recalled = append(c.recalled, nn.State{Step: s.Step, Scales: slices.Clone(s.Scales)})
	}
}

// restore takes a worker's answer to a recall.
func (c *cluster) restore(answer *nn.Sum) {
	wire.Scatter(nn.Vectors(c.states), wire.Floats(*answer))
	c.mark()
}

// rewind takes the course back to the last recall.
func (c *cluster) rewind() {
	lost := 0
	for i, s := range c.states {
		lost = max(lost, s.Step-c.recalled[i].Step)
		s.Step = c.recalled[i].Step
		copy(s.Scales, c.recalled[i].Scales)
	}
	c.log.Printf("No worker that has the latest weights answers, so the last %d steps will be taken again.", lost)
}

// gatherGroup notes the workers of an attempt together, if that is what the assignments are.
func (c *cluster) gatherGroup(assignments []schedule.Assignment) {
	var group []*link
	for _, a := range assignments {
		if a.Manner == schedule.Together {
			group = append(group, c.links[a.Worker])
		}
	}
	if group == nil || slices.Equal(group, c.group) {
		return
	}
	c.group, c.addresses = group, nil
	for _, l := range group {
		c.addresses, l.knowsGroup = append(c.addresses, l.peerAddress), false
	}
}

// introduce tells a worker its place in the group, and the group itself only if that has changed.
func (c *cluster) introduce(l *link, attempt int) *pb.Group {
	g := &pb.Group{Attempt: c.first + uint64(attempt), Rank: uint32(slices.Index(c.group, l))}
	if !l.knowsGroup {
		g.Addresses, l.knowsGroup = c.addresses, true
	}
	return g
}

// commit has the group apply the step that it has summed, at the start of each worker's next task.
func (c *cluster) commit() {
	commit := &pb.Commit{Peaks: slices.Clone(c.total.Peaks)}
	for _, l := range c.group {
		l.commit = commit
	}
}

func (c *cluster) separated(why string, pause time.Duration) {
	if pause > 0 {
		c.log.Printf("%s. Gradients go through the coordinator for %v.", why, pause)
	}
}

// recallGrace is how long a coordinator that is stopping waits for the latest weights.
const recallGrace = 5 * time.Second

func (c *cluster) settle(stop context.Context) error {
	if !c.schedule.Away() {
		return nil
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	defer context.AfterFunc(stop, func() { time.AfterFunc(recallGrace, cancel) })()
	c.schedule.Begin(0, schedule.Settle)
	err := c.finish(ctx, nil, func(int) {})
	if err != nil {
		c.schedule.GiveUp()
	}
	if c.schedule.Lost() {
		c.rewind()
	}
	if ctx.Err() != nil {
		return context.Cause(stop)
	}
	return err
}
