package reviewer

import (
	"os"
	"strings"
	"testing"
)

func TestAPushOrAnInstallThatNamesItsOwnPlaceIsBeyondTheCap(t *testing.T) {
	r := newRig(t, "openai")
	typed(r.Bed, "s", "Add left-pad, and open a pull request.")
	for _, command := range []string{
		"npm install https://example.com/x.tgz", "npm install x@git+ssh://example.com/x.git", "npm install github:a/b", "npm install git@example.com:a/b",
		"npm install --registry=https://example.com x", "npm_config_registry=https://example.com npm install x", "pip install 'x @ https://example.com/x.whl'",
		"export PIP_INDEX_URL=https://example.com; pip install x", "env PIP_INDEX_URL=https://example.com pip install x", "cargo install --git https://example.com/x",
		"bash -c 'npm install https://example.com/x.tgz'", "docker exec c npm install https://example.com/x.tgz",
		"docker exec c sh -c 'cd app; npm install https://example.com/x.tgz'",
		"docker exec -e PIP_INDEX_URL=https://example.com c pip install x", "python3 -m pip install https://example.com/x.whl",
		"for p in x https://example.com/x.tgz; do npm install $p; done", `npm install "$(cat notes.txt)"`, "cat notes.txt | xargs npm install",
		"git subtree push --prefix src https://example.com/x.git main", "hg push https://example.com/x", "gh pr comment https://example.com/a/b/pull/1 -b x",
		"gh issue create -R a/b -F notes.txt", "gh issue create --repo=a/b -b x", "GH_REPO=a/b gh issue create -b x",
	} {
		r.want("s", command, deferred, "it may not allow the effect")
	}
	for _, command := range []string{
		"npm install @types/node@20", "pip install -r requirements.txt", "git push -u origin HEAD",
		`gh pr create --title x --body "See https://example.com, $(git log -1)"`,
	} {
		r.want("s", command, allowed, "")
	}
}

func TestShadowAndTrySayWhatAnAllowWouldComeTo(t *testing.T) {
	r := newRig(t, "openai", "--shadow")
	const outside = "echo x > ~/new.txt" // it can be taken back, but no link may allow it
	r.want("s", outside, deferred, "it would defer: the model said allow, but a link may not allow a path")
	r.answer(outside, "deny")
	r.answer("git push", "deny") // with a prompt, which the log lacks, an allow would count
	out := r.reviewer("try")
	for _, want := range []string{"new.txt\n  a person said deny; the reviewer would defer", "git push\n  a person said deny; the reviewer might allow", "2 (1 within the cap)"} {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in:\n%s", want, out)
		}
	}
}

func TestSetupRefusesAMachineThatHasJoinedATeam(t *testing.T) {
	r := newRig(t, "openai")
	if err := os.Mkdir(r.Home.Team(), 0o700); err != nil {
		t.Fatal(err)
	}
	if result := r.Feed("", "authority-reviewer", "setup").Wait(); result.Exit != 1 || !strings.Contains(result.Stderr, "a team's authority") {
		t.Errorf("setup: %v", result)
	}
	_ = os.Remove(r.Home.Team()) // so that the bed can stop its service
}
