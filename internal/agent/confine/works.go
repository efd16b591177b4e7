package confine

import (
	"os"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/conn/home"
)

// How long a trial's result is believed. A sandbox that fails to start ends the belief.
const (
	worksFor = time.Hour
	failsFor = time.Minute
)

// trialFile holds the last trial's result in the authority's home, which no agent may write.
const trialFile = "sandbox.tried"

// Problem is a reason why no sandbox starts, with what to install or change.
type Problem struct{ Cause, Mend string }

func (p *Problem) Error() string { return p.Cause }

// program returns bubblewrap. PATH is not searched: an agent can write to parts of it.
func program() (string, error) {
	for _, name := range []string{"/usr/bin/bwrap", "/bin/bwrap", "/usr/local/bin/bwrap", "/run/current-system/sw/bin/bwrap"} {
		if _, err := os.Stat(name); err == nil {
			return name, nil
		}
	}
	return "", &Problem{"bubblewrap is not installed", "sudo apt install bubblewrap, or the like on your system"}
}

// Works is Try for a hook: it reports whether a sandbox starts here, mostly without starting one.
func Works() bool {
	dir, err := home.Find()
	if _, missing := program(); err != nil || missing != nil {
		return false
	}
	if info, err := os.Stat(dir.Path(trialFile)); err == nil {
		if age, works := time.Since(info.ModTime()), info.Size() == 0; age >= 0 && (age < failsFor || works && age < worksFor) {
			_, err := store()
			return works && err == nil
		}
	}
	var problem []byte
	if err = Try(); err != nil {
		problem = []byte(err.Error())
	}
	if os.MkdirAll(string(dir), 0o700) == nil {
		_ = os.WriteFile(dir.Path(trialFile), problem, 0o600) // without it, the next call tries again
	}
	return err == nil
}

func forgetTrial() {
	if dir, err := home.Find(); err == nil {
		_ = os.Remove(dir.Path(trialFile)) // it lapses in any case
	}
}

// advise says what to change, given what bubblewrap said when it failed.
func advise(said string, setting func(name string) string) error {
	advice := "let your user make user namespaces; in a container, that takes other seccomp and AppArmor profiles than Docker's own, and an unmasked /proc"
	switch {
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		advice = "AppArmor restricts user namespaces: install apparmor-profiles, link /usr/share/apparmor/extra-profiles/bwrap-userns-restrict into /etc/apparmor.d, and reload AppArmor"
	case setting("kernel/unprivileged_userns_clone") == "0":
		advice = "sudo sysctl kernel.unprivileged_userns_clone=1"
	case setting("user/max_user_namespaces") == "0":
		advice = "sudo sysctl user.max_user_namespaces=10000"
	}
	return &Problem{"bubblewrap cannot start (" + strings.TrimPrefix(strings.TrimSpace(said), "bwrap: ") + ")", advice}
}
