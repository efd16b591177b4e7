package life

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// onSmallDisk serves with the store on a tmpfs that only the service has mounted,
// and returns the path by which this process reaches that.
func onSmallDisk(t *testing.T) (b *testbed.Bed, disk string) {
	b = testbed.New(t)
	b.Write(b.Home.Policy(), policy)
	check(t, os.Mkdir(b.Home.Store(), 0o700))
	mounting := func(then string) *exec.Cmd {
		cmd := exec.Command("unshare", "-rm", "sh", "-c", `mount -t tmpfs -o size=4m tmpfs "$AUTHORITY_HOME/store" && exec `+then)
		cmd.Env = b.Env
		return cmd
	}
	if said, err := mounting("true").CombinedOutput(); err != nil {
		testbed.Unavailable(t, "cannot mount a tmpfs in a namespace: %v: %s", err, said)
	}
	b.Server = testbed.Start(t, mounting("authority serve --json"))
	b.Server.Line()
	return b, fmt.Sprintf("/proc/%d/root%s", b.Server.Cmd.Process.Pid, b.Home.Store())
}

// untilDenied makes calls until one is denied, and returns how many were allowed.
func untilDenied(b *testbed.Bed, cause string) (allowed int) {
	b.T.Helper()
	for ; allowed < 1000; allowed++ {
		if d := b.Ask(b.Bash("s", "echo "+strings.Repeat("x", 4000))); d.Result != protocol.Allow {
			if d.Resolution != protocol.Unreachable || !strings.Contains(d.Reason, cause) || strings.Contains(d.Reason, "authority serve") {
				b.T.Errorf("the first denial does not name the cause: %+v", d)
			}
			return allowed
		}
	}
	b.T.Fatal("no call was denied")
	return allowed
}

func TestItRecoversWhenAFullDiskHasRoomAgain(t *testing.T) {
	t.Parallel()
	b, disk := onSmallDisk(t)
	waiting := b.Bash("s", "make")
	waiting.Wait = true
	asker := b.Asking(waiting)
	b.OpenAsks(1)
	heard := 0
	for range 2 {
		if err := os.WriteFile(disk+"/filler", make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		heard += untilDenied(b, "no space left")
		says(t, b.Try("status"), 1, "no space left")
		says(t, b.Try("restart"), 1, "goes on as it is", "no space left")

		check(t, os.Remove(disk+"/filler"))
		allowed(t, hook(b))
		heard++
	}
	if stored := len(b.Events(events.TypeDecisionMade)); stored < heard {
		t.Errorf("%d calls were allowed, and %d stored", heard, stored)
	}
	b.Run("approve", string(b.OpenAsks(1)[0].ID))
	resolved(t, asker.Decision(), protocol.UserApproved)

	// A failure here would have a service manager start it again.
	_ = os.WriteFile(disk+"/filler", make([]byte, 8<<20), 0o600)
	untilDenied(b, "no space left")
	b.Run("stop")
	if result := b.Server.Wait(); result.Exit != 0 {
		t.Errorf("stopping on a full disk: %v", result)
	}
}

// Under a limit on a file's size the disk has room, and yet reopening cures nothing.
func TestItOutlastsAWriteErrorThatRoomDoesNotCure(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, policy)
	resolved(t, b.Ask(b.Bash("s", "echo "+strings.Repeat("x", 400<<10))), protocol.PolicyAllow)
	limit := func(size uint64) {
		check(t, unix.Prlimit(b.Server.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	for status(b).StoreBytes < 300<<10 {
		b.Ask(b.Bash("s", "echo "+strings.Repeat("x", 30<<10)))
	}
	limit(280 << 10)
	untilDenied(b, "file too large")
	untilDenied(b, "file too large")
	limit(unix.RLIM_INFINITY)
	testbed.Eventually(t, "calls are allowed again", func() bool { return b.Ask(b.Bash("s", "ls")).Result == protocol.Allow })
	b.Run("audit", "verify")
}

func TestAnErasureWaitsForRoomAndCallsGoOn(t *testing.T) {
	t.Parallel()
	b, disk := onSmallDisk(t)
	call := b.Ask(b.Bash("s", "echo one"))
	check(t, os.WriteFile(disk+"/ballast", make([]byte, 3<<20), 0o600))
	erasing := b.Feed("", "authority", "audit", "erase", string(call.ID), "--yes")
	testbed.Eventually(t, "it says why", func() bool { return strings.Contains(b.Run("status"), "no room for the new segments") })
	if d := b.Ask(b.Bash("s", "echo two")); d.Result != protocol.Allow {
		t.Errorf("%+v", d)
	}
	check(t, os.Remove(disk+"/ballast"))
	if result := erasing.Wait(); result.Exit != 0 {
		t.Error(result)
	}
}
