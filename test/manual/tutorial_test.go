package manual

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/test/testbed"
)

// step is what the reader types, and what the page shows for it. There a line
// that is only "…" stands for any lines.
type step struct{ typed, shown string }

// steps returns each "sh" block, which is to print nothing, and each "$ " line of a
// "console" block.
func steps(t *testing.T, page string) (all []step) {
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; language {
		case "sh":
			all = append(all, step{typed: text})
		case "console":
			for _, one := range strings.Split("\n"+text, "\n$ ")[1:] {
				typed, shown, _ := strings.Cut(strings.TrimSuffix(one, "\n")+"\n", "\n")
				all = append(all, step{typed, shown})
			}
		default:
			t.Fatalf("a block in the language %q would not be run", language)
		}
	}
	return all
}

var (
	// ids are those of calls, runs and checkpoints. The page's stand for the same real one throughout.
	ids = regexp.MustCompile(`\b(01[0-9A-Z]{24}|[0-9A-Z]{8}|run-[0-9a-z]{12}|[0-9a-f]{12})\b`)
	// varying is what else differs between runs and machines.
	varying = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|(times out in|ran for|after) \d[\w.]*|process \d+|Authority \S+ is serving|on \S+, session`)
)

// pattern matches what shown describes, with a group for each of its ids.
func pattern(shown string) *regexp.Regexp {
	var expr strings.Builder
	for line := range strings.Lines(varying.ReplaceAllString(shown, "~")) {
		if line == "…\n" {
			expr.WriteString(`(?:.*\n)*?`)
		} else {
			expr.WriteString(ids.ReplaceAllLiteralString(regexp.QuoteMeta(line), ids.String()))
		}
	}
	return regexp.MustCompile(`\A` + expr.String() + `\z`)
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.Home = home.Dir(b.UserHome + "/authority-tour/home")
	t.Cleanup(func() { b.With("AUTHORITY_HOME=" + string(b.Home)).Try("stop") })

	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh")
	cmd.Dir = b.UserHome
	cmd.Env = []string{"HOME=" + b.UserHome, "PATH=" + testbed.Bin(t) + ":" + filepath.Dir(git) + ":/usr/bin:/bin"}
	shell := testbed.Start(t, cmd)
	run := func(typed string) (printed string) {
		const end = "-- end of step --"
		fmt.Fprintf(shell.Stdin, "{ %s\n} </dev/null 2>&1; echo '%s'\n", typed, end)
		for line := shell.Line(); line != end; line = shell.Line() {
			printed += line + "\n"
		}
		return strings.ReplaceAll(printed, b.UserHome, "/home/me")
	}

	all := steps(t, read(t, "docs/tutorial.md"))
	if len(all) == 0 {
		t.Fatal("the tutorial has no commands")
	}
	realID := map[string]string{}
	for _, s := range all {
		printed := run(ids.ReplaceAllStringFunc(s.typed, func(id string) string { return realID[id] }))
		match := pattern(s.shown).FindStringSubmatch(varying.ReplaceAllString(printed, "~"))
		if match == nil {
			t.Fatalf("$ %s\nprinted:\n%s\nbut the page shows:\n%s", s.typed, printed, s.shown)
		}
		for i, id := range ids.FindAllString(s.shown, -1) {
			if earlier, seen := realID[id]; seen && earlier != match[i+1] {
				t.Fatalf("$ %s\nthe page's %s was %s, and is now %s", s.typed, id, earlier, match[i+1])
			}
			realID[id] = match[i+1]
		}
		if strings.HasSuffix(s.typed, " &") {
			b.OpenAsks(1) // a reader is slower than the call
		}
	}
}
