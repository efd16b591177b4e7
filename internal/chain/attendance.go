package chain

import (
	"os"
	"sync"
	"time"
)

// attendance is a file that exists while a terminal is attached. By it a restarted
// service knows to wait a moment for one, and otherwise to wait for nobody.
type attendance struct {
	// path is empty for a cluster, which has Bus.Unsettled instead.
	path string
	// backBy is when the terminals of the last run should have attached again.
	backBy time.Time

	mu    sync.Mutex
	noted bool
}

func recallAttendance(path string) *attendance {
	if _, err := os.Stat(path); err != nil {
		return &attendance{path: path}
	}
	return &attendance{path: path, noted: true, backBy: time.Now().Add(returnGrace)}
}

// attended reports whether a terminal is attached, or is expected back.
func (d *Desk) attended() bool { return time.Now().Before(d.attendance.backBy) || d.Terminals() > 0 }

// noteAttendance brings the file up to date. If that fails, the next check tries again.
func (d *Desk) noteAttendance() {
	note := d.attendance
	note.mu.Lock()
	defer note.mu.Unlock()
	switch attended := d.attended(); {
	case note.path == "" || attended == note.noted:
	case attended:
		note.noted = os.WriteFile(note.path, nil, 0o600) == nil
	default:
		note.noted = os.RemoveAll(note.path) != nil
	}
}
