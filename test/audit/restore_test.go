package audit_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/audit/export"
	"github.com/agent-authority/authority/internal/audit/restore"
	"github.com/agent-authority/authority/internal/audit/verify"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func wantResolution(t *testing.T, b *testbed.Bed, command string, want protocol.Resolution) {
	t.Helper()
	if got := b.Ask(b.Bash("s", command)); got.Resolution != want {
		t.Errorf("%s: got %+v, want %s", command, got, want)
	}
}

func TestARestoredHomeServes(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, served)
	b.Run("grant", "bash", "frob *", "--session", "s")
	file := b.Dir + "/log.jsonl"
	b.Run("audit", "export", "-o", file)
	wantFailure(t, b.Try("restore", file), "authority stop")

	// A crash leaves events that the authority has not signed.
	wantResolution(t, b, "frob x", protocol.SessionApproved)
	b.Server.Kill()
	wantFailure(t, b.Try("restore", file), "not empty")
	wantFailure(t, b.Try("restore", file, "--move-aside", "--complete"), "not --complete")
	head := testbed.Parse[export.Result](t, b.Run("audit", "export", "-o", file, "--json")).Head

	for complete, want := range map[bool]protocol.Resolution{true: protocol.SessionApproved, false: protocol.ConfirmationUnavailable} {
		moved := testbed.New(t)
		moved.Project = b.Project
		moved.Run("restore", file, fmt.Sprint("--complete=", complete))
		key := moved.Serve().Key
		wantResolution(t, moved, "frob x", want)
		wantResolution(t, moved, "curl x", protocol.PolicyDeny)
		wantText(t, moved.Run("audit", "verify", "--key", string(key), "--head", verify.FormatHead(head)), "after a restore")
		wantText(t, moved.Run("audit", "replay"), "3 agreed, 0 changed")
	}

	empty := testbed.New(t)
	b.Write(b.Dir+"/bad.jsonl", strings.Replace(read(file), "frob *", "frub *", 1))
	wantFailure(t, empty.Try("restore", b.Dir+"/bad.jsonl"), "its hash does not match")
	if _, err := os.Stat(string(empty.Home)); err == nil {
		t.Error("a refused restore made a home")
	}

	check(t, os.Remove(b.Home.Keys()+"/signing.key"))
	wantText(t, b.Try("audit", "export", "-o", file).Stderr, "not signed")
	wantFailure(t, empty.Try("restore", file), "--unsigned")
	empty.Run("restore", file, "--unsigned")
	empty.Run("audit", "verify")
}

// records cuts one of JetStream's files into its records, each of which starts
// with its length.
func records(block []byte) (all [][]byte) {
	for len(block) > 0 {
		size := binary.LittleEndian.Uint32(block) &^ (1 << 31)
		all, block = append(all, block[:size]), block[size:]
	}
	return all
}

// marked is like nothing else in a log, and so stands whole in a packed commit.
const marked = "zqxjkvwy"

func TestADamagedStoreIsNamedSavedAndRestored(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(r [][]byte) [][]byte{
		"edited": func(r [][]byte) [][]byte {
			return append([][]byte{bytes.Replace(r[0], []byte(marked), []byte(strings.ToUpper(marked)), 1)}, r[1:]...)
		},
		"removed":   func(r [][]byte) [][]byte { return r[1:] },
		"reordered": func(r [][]byte) [][]byte { return append([][]byte{r[1], r[0]}, r[2:]...) },
		"truncated": func(r [][]byte) [][]byte { return [][]byte{r[0][:len(r[0])/2]} },
		"cut clean": func([][]byte) [][]byte { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := testbed.Serving(t, served)
			b.Run("grant", "bash", "frob *", "--session", "s")
			one := b.Ask(b.Bash("s", "ls one"))
			first := events.Seq(b.Ask(b.Bash("s", "ls "+marked)).Seq - 1)
			b.Stop()
			block := firstBlock(b)
			all := records([]byte(read(block)))
			at := slices.IndexFunc(all, func(r []byte) bool { return bytes.Contains(r, []byte(marked)) })
			damaged := string(bytes.Join(slices.Concat(all[:at], damage(all[at:])), nil))
			b.Write(block, damaged)

			verified := b.Try("audit", "verify", "--json")
			if got := testbed.Parse[verify.Result](t, verified.Stdout); verified.Exit == 0 || got.FirstBad != first {
				t.Errorf("want event %d named, got %v", first, verified)
			}
			wantFailure(t, b.Try("serve"), "authority restore --move-aside FILE")
			explained := b.Try("explain", string(one.ID))
			wantText(t, explained.Stdout, "ls one")
			wantFailure(t, explained, "only the events before")

			file := b.Dir + "/log.jsonl"
			b.Write(file, "last week's export")
			wantFailure(t, b.Try("audit", "export", "-o", file), "it was kept")
			check(t, os.Remove(file))
			wantText(t, b.Try("audit", "export", "-o", file).Stderr, "PARTIAL")
			wantText(t, b.Run("audit", "verify", "--file", file), "PARTIAL")
			wantFailure(t, b.Try("restore", file), "--move-aside")
			wantFailure(t, b.Try("restore", file, "--move-aside", "--complete"), "not --complete")

			restored := testbed.Parse[restore.Result](t, b.Run("restore", file, "--move-aside", "--json"))
			if kept := strings.Replace(block, string(b.Home), restored.MovedTo, 1); restored.Events != first-1 || read(kept) != damaged {
				t.Errorf("got %+v, or the damaged store was not kept as it was", restored)
			}
			b.Serve()
			wantResolution(t, b, "frob x", protocol.ConfirmationUnavailable)
			b.Run("audit", "verify")
		})
	}
}

func TestDamageUnderARunningAuthorityIsFoundInTimeToExport(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, served)
	first := b.Ask(b.Bash("s", "ls "+marked)).Seq - 2
	b.Run("audit", "verify")
	block := must(os.OpenFile(firstBlock(b), os.O_WRONLY, 0))
	defer block.Close()
	must(block.WriteAt([]byte("LS"), int64(strings.Index(read(block.Name()), marked))))

	wantFailure(t, b.Try("audit", "verify"), fmt.Sprintf("not whole at event %d:", first))
	b.Run("audit", "export", "-o", b.Dir+"/log.jsonl")
	b.Run("audit", "verify", "--file", b.Dir+"/log.jsonl")
}

func firstBlock(b *testbed.Bed) string {
	return must(filepath.Glob(b.Home.Store() + "/jetstream/*/streams/*/msgs/1.blk"))[0]
}
