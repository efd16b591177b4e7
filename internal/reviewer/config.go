package reviewer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/gofrs/flock"

	"github.com/agent-authority/authority/internal/base/textfile"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/home"
)

// config is what setup has chosen.
type config struct {
	API        api    `json:"api"`
	URL        string `json:"url"`
	Model      string `json:"model"`
	Shadow     bool   `json:"shadow"`
	DailyCalls int    `json:"daily_calls"`

	home home.Dir
	key  string
}

// stored is a config as its file holds it. The key is in the same file as the address,
// so that it is never sent to another.
type stored struct {
	config
	Key string `json:"key,omitempty"`
}

// configFile lies among the home's keys, which no agent may read.
func configFile(dir home.Dir) string { return dir.Path("keys", "reviewer.json") }

func rulesFile(dir home.Dir) string { return dir.Path("reviewer-rules.md") }

func load(dir home.Dir) (config, error) {
	raw, err := os.ReadFile(configFile(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return config{}, errors.New("no model is set up; run `authority-reviewer setup`")
	} else if err != nil {
		return config{}, err
	}
	var s stored
	if json.Unmarshal(raw, &s) != nil || s.check() != nil {
		return config{}, fmt.Errorf("%s is damaged; run `authority-reviewer setup` again", configFile(dir))
	}
	s.home, s.key = dir, s.Key
	return s.config, nil
}

func (c config) save() error {
	raw, err := json.MarshalIndent(stored{c, c.key}, "", "  ")
	if err == nil {
		err = os.MkdirAll(c.home.Keys(), 0o700)
	}
	if err != nil {
		return err
	}
	return wholefile.Replace(configFile(c.home), append(raw, '\n'))
}

func (c config) check() error {
	address, err := url.Parse(c.URL)
	switch {
	case providers[c.API].url == "":
		return fmt.Errorf("--api is anthropic or openai, not %q; Ollama, llama.cpp and vLLM speak openai, at their --url", c.API)
	case strings.TrimSpace(c.Model) == "":
		return errors.New("name the model with --model")
	case c.DailyCalls < 1:
		return errors.New("--daily-calls must be 1 or more")
	case err != nil || address.Hostname() == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http":
		return errors.New("--url wants a full address without a password, like http://localhost:11434/v1")
	}
	if ip, _ := netip.ParseAddr(address.Hostname()); c.key != "" && address.Scheme == "http" && address.Hostname() != "localhost" && !ip.IsLoopback() && !ip.IsPrivate() {
		return errors.New("--url wants https:// beyond this machine and private addresses: anyone on the way could take the key")
	}
	return nil
}

// cleanKey never repeats a text that is no key.
func cleanKey(raw []byte, from string) (string, error) {
	text, err := textfile.Decode(raw)
	if text = strings.TrimSpace(text); err != nil || text == "" || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", fmt.Errorf("%s must hold the API key and nothing else", from)
	}
	return text, nil
}

// spend counts one call against the budget of now's day in UTC. It is stored before the
// call is made, so neither a restart nor a second process gets round it.
func spend(ctx context.Context, dir home.Dir, limit int, now time.Time) error {
	path := dir.Path("reviewer-budget.json")
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("locking its budget: %w", err)
	}
	defer lock.Close()
	var spent struct {
		Day   string `json:"day"`
		Calls int    `json:"calls"`
	}
	if raw, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || json.Unmarshal(raw, &spent) != nil) {
		return fmt.Errorf("its budget cannot be read; delete %s to start today's count again", path)
	}
	if today := now.UTC().Format(time.DateOnly); spent.Day != today {
		spent.Day, spent.Calls = today, 0
	}
	if spent.Calls++; spent.Calls > limit {
		return fmt.Errorf("today's budget of %d calls is spent", limit)
	}
	raw, _ := json.Marshal(spent) // a text and a number always encode
	return wholefile.Replace(path, raw)
}
