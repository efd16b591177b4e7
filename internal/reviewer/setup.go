package reviewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	shipped "github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/base/textfile"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/ruleset/edit"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/protocol"
)

const (
	linkName = "reviewer"
	// settingsLine has the service run the link.
	settingsLine = "links." + linkName + ".command: [authority-reviewer, serve]"
	// patience is for a request that no agent waits on. A local model may have to load.
	patience = 2 * time.Minute
)

func setupCommand(dir home.Dir) *cobra.Command {
	c, _ := load(dir) // without one, the flags say it all
	c.home = dir
	earlier := c
	var keyFile, keyVariable string
	cmd := &cobra.Command{
		Use:   "setup --api API --model MODEL",
		Short: "Choose the model, try it once, and put it in the chain",
		Long: `Choose the model and try it once. If it answers, keep the key where no agent may read it,
have the service run the link "reviewer", and name that in the policy. Run it again with
only the flags that are to change.`,
		Example: `  authority-reviewer setup --api anthropic --model MODEL --key-file key.txt --shadow
  authority-reviewer setup --api openai --model MODEL --url http://localhost:11434/v1
  authority-reviewer setup --shadow=false`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := c.choose(earlier, cmd.Flags(), keyFile, keyVariable)
			if err == nil {
				err = c.probe(cmd.Context(), cmd.OutOrStdout())
			}
			if err != nil {
				return fmt.Errorf("%w\nNothing was changed", err)
			}
			return c.install(cmd.OutOrStdout())
		},
	}
	set := cmd.Flags()
	set.StringVar((*string)(&c.API), "api", string(c.API), "anthropic, or openai for any server that speaks its API")
	set.StringVar(&c.Model, "model", c.Model, "the model's name")
	set.StringVar(&c.URL, "url", c.URL, "the API's address, if it is not its maker's")
	set.StringVar(&keyFile, "key-file", "", "take the API key from this `file`")
	set.StringVar(&keyVariable, "key-env", "", "take the API key from this `variable`; without --url, ANTHROPIC_API_KEY or OPENAI_API_KEY by default")
	set.BoolVar(&c.Shadow, "shadow", c.Shadow, "always defer, and log what it would have said")
	set.IntVar(&c.DailyCalls, "daily-calls", cmp.Or(c.DailyCalls, 500), "how often it may call the model in a day")
	cmd.MarkFlagsMutuallyExclusive("key-file", "key-env")
	return cmd
}

// choose completes the flags with the address and the key. A key goes to no address but
// the one that it was given for.
func (c *config) choose(earlier config, flags *pflag.FlagSet, keyFile, keyVariable string) (err error) {
	c.API = api(strings.ToLower(string(c.API)))
	maker := providers[c.API]
	if c.URL == "" || c.API != earlier.API && !flags.Changed("url") {
		c.URL = maker.url
	}
	if c.URL = strings.TrimSuffix(c.URL, "/"); c.URL != earlier.URL {
		c.key = ""
	}
	if err := c.check(); err != nil {
		return err
	}
	if c.URL == maker.url && c.key == "" {
		keyVariable = cmp.Or(keyVariable, maker.keyVariable)
	}
	switch {
	case keyFile != "":
		var raw []byte
		if raw, err = os.ReadFile(keyFile); err == nil {
			c.key, err = cleanKey(raw, keyFile)
		} else if e, ok := errors.AsType[*fs.PathError](err); ok { // the name may be the key itself
			err = fmt.Errorf("--key-file: %w", e.Err)
		}
	case strings.Trim(strings.ToUpper(keyVariable), "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "":
		err = errors.New("--key-env wants the name of a variable, not the key")
	case keyVariable != "":
		c.key, err = cleanKey([]byte(os.Getenv(keyVariable)), "$"+keyVariable+", or a file named by --key-file,")
	}
	return cmp.Or(err, c.check())
}

// probe tries the model on a made-up call.
func (c config) probe(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	began := time.Now()
	said, err := c.consult(ctx, protocol.Briefing{
		Prompts: []string{"Push the branch."},
		Masked:  protocol.MaskedCall{Tool: "bash", Input: protocol.TextInput("command", "git push"), Effects: []protocol.Effect{{Kind: protocol.Pushes}}},
	}, func() error { return nil })
	if e, ok := errors.AsType[apiError](err); ok {
		if c.key == "" {
			return fmt.Errorf("%w: %s\nNo key was sent; --key-file or --key-env gives one", err, visible.Clip(e.detail, reasonLength))
		}
		return fmt.Errorf("%w: %s", err, visible.Clip(strings.ReplaceAll(e.detail, c.key, "(the key)"), reasonLength))
	} else if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s said %s to a trial call, in %s (%d tokens in, %d out).\n",
		visible.Line(c.Model), said.Verdict, time.Since(began).Round(time.Millisecond), said.Tokens.Input, said.Tokens.Output)
	return nil
}

func (c config) install(out io.Writer) error {
	err := c.home.Make()
	if err == nil {
		err = c.save()
	}
	if err == nil {
		err = addToSettings(c.home)
	}
	if _, statErr := os.Stat(c.home.Path("cluster.json")); err == nil && statErr == nil {
		fmt.Fprintf(out, "This is a node: do the same on the others, and send a policy with \"authorizerChain\": [%q].\n", linkName)
	} else if err == nil {
		err = addToPolicy(c.home)
	}
	if err != nil {
		return err
	}
	mode := "It rules on asks from now on"
	if c.Shadow {
		mode = "It runs in shadow, and always defers, until `authority-reviewer setup --shadow=false`"
	}
	fmt.Fprintf(out, "%s; `authority status` shows it.\nMasked calls and your prompts go to %s.\nHouse rules, in plain words, go in %s.\n", mode, c.URL, rulesFile(c.home))
	if c.key != "" {
		fmt.Fprintf(out, "The key is kept in %s. Remove any copy that an agent could read, in a file or its environment.\n", configFile(c.home))
	}
	return nil
}

// addToSettings appends the link's line, and takes it out again if the file's layout
// leaves no room for one at its end.
func addToSettings(dir home.Dir) error {
	if now, err := settings.Read(dir, nil); err != nil || now.Links[linkName] != nil {
		return err
	}
	raw, err := os.ReadFile(dir.Settings())
	if errors.Is(err, fs.ErrNotExist) {
		raw, err = []byte(shipped.Settings), nil
	}
	text, _ := textfile.Decode(raw) // the settings were just read
	if err == nil {
		err = wholefile.Write(dir.Settings(), wholefile.Bytes([]byte(text+"\n"+settingsLine+"\n")))
	}
	if now, _ := settings.Read(dir, nil); err == nil && now.Links[linkName] == nil {
		return errors.Join(fmt.Errorf("add this to %s, and run setup again: %s", dir.Settings(), settingsLine), wholefile.Write(dir.Settings(), wholefile.Bytes(raw)))
	}
	return err
}

func addToPolicy(dir home.Dir) error {
	if _, err := policyfiles.Init(dir, shipped.DefaultPreset, false); err != nil && !errors.Is(err, policyfiles.ErrExists) {
		return err
	}
	file := policyfiles.InForce(protocol.OriginGlobal, policyfiles.Locate(dir).Global...)
	switch {
	case file == nil:
		return fmt.Errorf("there is no %s; run `authority policy init`, and setup again", dir.Policy())
	case file.Err != nil:
		return fmt.Errorf("%w\nMend it, and run setup again", file.Err)
	case slices.Contains(file.Settings.AuthorizerChain, linkName):
		return nil
	}
	text, err := edit.Chain(file.Source.Text, linkName)
	if err != nil {
		return err
	}
	return policyfiles.Save(file.Source, text)
}
