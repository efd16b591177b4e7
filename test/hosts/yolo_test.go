package hosts_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/test/testbed"
)

const notice = "Yolo mode is on"

// unhurried returns a model that makes no call until a notice that it was given
// is in the host's transcript. The hook looks for it there, and a host writes
// that a moment later: sooner than any real model answers.
func (r *rig) unhurried(steps ...step) *model {
	recorded := func() (found bool) {
		folder := os.DirFS(filepath.Join(r.UserHome, r.transcripts))
		_ = fs.WalkDir(folder, ".", func(path string, _ fs.DirEntry, _ error) error {
			text, _ := fs.ReadFile(folder, path) // what cannot be read holds no notice
			found = found || bytes.Contains(text, []byte(notice))
			return nil
		})
		return found
	}
	m := newModel(steps, nil)
	m.ponder = func(request string) {
		if r.transcripts == "" || !strings.Contains(request, notice) {
			return
		}
		for limit := time.Now().Add(testbed.WaitLimit); !recorded() && time.Now().Before(limit); {
			time.Sleep(20 * time.Millisecond)
		}
	}
	return m
}

func TestOvernightRun(t *testing.T) {
	eachHost(t, func(t *testing.T, r *rig) {
		r.serve(policy)
		argv := append([]string{"authority", "run", "--yolo", "1h", "--"}, r.turn(mainPrompt)...)
		if result := r.start(newModel(nil, nil), false, argv...).Wait(); result.Exit == 0 || !strings.Contains(result.Stderr, "ungoverned") {
			t.Fatalf("want a host without the hook refused, got %v", result)
		}

		r.install()
		turn := r.start(r.unhurried(r.touch("asked"), r.touch("denied")), false, argv...)
		turn.Wait()
		r.want(true, "asked")
		r.want(false, "denied")
		r.wantResolutions("bash auto_approved", "bash policy_deny")
		if last := turn.requests[len(turn.requests)-1]; !turn.heard(notice) || strings.Count(last, notice) > 2 {
			t.Errorf("want the notice given, and not with every call; the last request has it %d times", strings.Count(last, notice))
		}
	})
}

func TestTypedSlashCommandArms(t *testing.T) {
	t.Parallel()
	for _, name := range []known.Name{known.Claude, known.Pi} {
		t.Run(string(name), func(t *testing.T) {
			r := newRig(t, name)
			r.serve(policy)
			r.install()
			turn := r.start(newModel(nil, nil), false, r.turn("/yolo on 4h")...)
			turn.Wait()
			armed := r.Events(events.TypeYoloArmed)
			if len(armed) != 1 || armed[0].Session != r.Events(events.TypeSessionOpened)[0].Session || turn.heard("yolo") {
				t.Errorf("want the host's session armed once and the model not asked; armed %d times", len(armed))
			}
		})
	}
}

func TestModelCannotInvokeSlashCommand(t *testing.T) {
	r := newRig(t, known.Claude)
	r.serve(policy)
	r.install()
	r.play(step{tool: "Skill", input: obj{"skill": "yolo", "args": "on 9h"}}, r.touch("allowed")).Wait()
	r.want(true, "allowed")
	if armed := r.Events(events.TypeYoloArmed); len(armed) > 0 {
		t.Error("the model armed yolo")
	}
}
