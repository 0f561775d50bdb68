package store

import (
	"fmt"
	"strconv"
	"strings"
)

// Lane names a ready list. Tasks that one worker would treat alike share a lane, so workers choose
// among lanes and scripts never look for a task.
type Lane struct {
	Priority int
	Queue    string // empty for the grid
	Type     string
	Epoch    string // the version of the routes under which a task was left to the grid
	Role     Role
	Suspect  bool // its tasks may be what kills their workers
}

// Role says what a lane's submissions are.
type Role string

// The roles, as they are stored among a lane's flags.
const (
	RoleTask   Role = ""
	RoleLocal  Role = "l" // work that its submitter does itself
	RoleNotice Role = "n" // news of a task's final failure
)

// String returns the stored form: "<priority>:<queue>:<type>:<epoch>:<flags>".
func (l Lane) String() string {
	flags := string(l.Role)
	if l.Suspect {
		flags += "!"
	}
	return strconv.Itoa(l.Priority) + ":" + escape(l.Queue) + ":" + escape(l.Type) + ":" + l.Epoch + ":" + flags
}

func parseLane(text string) (Lane, error) {
	parts := strings.Split(text, ":")
	priority, err := strconv.Atoi(parts[0])
	if err != nil || len(parts) != 5 {
		return Lane{}, fmt.Errorf("gridrun: stored lane %q is damaged", text)
	}
	role, suspect := strings.CutSuffix(parts[4], "!")
	return Lane{
		Priority: priority, Queue: unescape(parts[1]), Type: unescape(parts[2]), Epoch: parts[3],
		Role: Role(role), Suspect: suspect,
	}, nil
}
