package hosts

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

var update = flag.Bool("update", false, "rewrite testdata/*.golden")

// machine has only these variables and files, and no terminal.
func machine(env, files map[string]string) Machine {
	disk := fstest.MapFS{}
	for name, text := range files {
		disk[onDisk(name)] = &fstest.MapFile{Data: []byte(text)}
	}
	return Machine{
		Getenv: func(name string) string { return env[name] }, Disk: disk,
		Launch: func(known.Name) ([]string, bool) { return nil, false },
	}
}

func adapter(t testing.TB, name known.Name) Adapter {
	t.Helper()
	a, ok := Find(name)
	if !ok {
		t.Fatalf("no adapter for %s", name)
	}
	return a
}

// TestCapturedPayloads records, for each payload captured from a real host (Cursor's are
// written from its documentation), what goes to the authority and what the host hears for each kind of decision.
func TestCapturedPayloads(t *testing.T) {
	m := machine(map[string]string{"HOME": "/home/user"},
		map[string]string{"/home/user/.config/opencode/opencode.json": `{"mcp": {"rig": {}}, /* as in the capture */}`})
	for _, host := range known.Hosts() {
		files, _ := filepath.Glob(filepath.Join("testdata/payloads", string(host.Name), "*.json"))
		if len(files) == 0 {
			t.Fatalf("no payloads of %s", host.Name)
		}
		var got strings.Builder
		for _, file := range files {
			payload, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			a := adapter(t, host.Name)
			e, err := a.Read(payload, m)
			if err != nil {
				t.Errorf("%s: %v", file, err)
			}
			fmt.Fprintf(&got, "%s\n%s\n", filepath.Base(file), transcribe(a, e))
		}
		golden := filepath.Join("testdata", string(host.Name)+".golden")
		if *update {
			if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, _ := os.ReadFile(golden); got.String() != string(want) {
			t.Errorf("%s differs; run with -update, and read the change. Got:\n%s", golden, got.String())
		}
	}
}

func transcribe(a Adapter, e Event) string {
	var out strings.Builder
	say := func(label, text string) { fmt.Fprintf(&out, "  %-7s %s\n", label, strings.TrimSpace(text)) }
	hear := func(label string, o Result) {
		answer := a.Answer(e, o)
		if answer == (Answer{}) {
			answer.Stdout = "(nothing)"
		}
		say(label, answer.Stdout+answer.Stderr+strings.Repeat(" (exit 2)", answer.Status/2))
	}
	for _, call := range e.Calls {
		say("intent", string(encode(e.Intent(call))))
	}
	if e.Report != "" {
		say("report", string(encode(protocol.Report{Kind: e.Report, Intent: e.Base})))
	}
	if len(e.Calls) > 0 {
		hear("allow", Result{Decision: &protocol.Decision{Result: protocol.Allow}})
		hear("ask", Result{Decision: &protocol.Decision{Result: protocol.Ask, Resolution: protocol.HostPrompt, Reason: "WHY"}})
	}
	hear("deny", Result{Decision: &protocol.Decision{Reason: "WHY"}})
	if e.Notice {
		hear("armed", Result{Notice: "NOTICE"})
	}
	return out.String()
}
