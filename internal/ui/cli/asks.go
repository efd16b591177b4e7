package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/protocol"
)

// listedLines is how much of each call is printed when all asks are listed.
const listedLines = 20

func (a *app) asksCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "asks [ID]",
		Short: "List the calls that wait for an answer, or show one whole",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			asks, err := request(cmd, (*admin.Client).Asks)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return show(a, asks, func() { a.printAsks(asks) })
			}
			ask, err := pickAsk(asks, protocol.IntentID(args[0]))
			if err != nil {
				return err
			}
			return show(a, []protocol.OpenAsk{ask}, func() { a.printAsk(ask, true) })
		},
	}
}

// pickAsk returns the one ask whose id starts or ends with short.
func pickAsk(asks []protocol.OpenAsk, short protocol.IntentID) (protocol.OpenAsk, error) {
	found := slices.DeleteFunc(slices.Clone(asks), func(ask protocol.OpenAsk) bool { return !decide.Abbreviates(short, ask.ID) })
	switch len(found) {
	case 0:
		return protocol.OpenAsk{}, fmt.Errorf("no open ask has the id %.40q; it may be settled already: see `authority asks`", short)
	case 1:
		return found[0], nil
	default:
		return protocol.OpenAsk{}, fmt.Errorf("%d asks have an id that starts or ends with %q; type more of it", len(found), short)
	}
}

func (a *app) printAsks(asks []protocol.OpenAsk) {
	if len(asks) == 0 {
		a.printf("No call is waiting. With `authority attend` running, calls that ask wait there for you.\n")
		return
	}
	for _, ask := range asks {
		a.printAsk(ask, false)
		a.printf("\n")
	}
	a.printf("Answer with `authority approve ID` or `authority deny ID`. The last few characters of an id will do.\n")
}

func (a *app) printAsk(ask protocol.OpenAsk, whole bool) {
	view := askview.Of(ask)
	field := func(name, text string) {
		if text != "" {
			a.printf("  %-8s %s\n", name, text)
		}
	}
	a.printf("%s  %s  (times out %s)\n", ask.ID, view.Title, expiresIn(ask.ExpiresAt))
	for i, line := range view.Body {
		if i == listedLines && !whole {
			a.printf("  %s %s: see `authority asks %s`\n", askview.Note.Mark(), count(len(view.Body)-i, "more line"), ask.ID)
			break
		}
		a.printf("  %s %s\n", line.Kind.Mark(), line.Text)
	}
	field("from", view.Who)
	field("in", view.Folder)
	for _, does := range view.Does {
		field("it", does)
	}
	for _, why := range view.Why {
		field("why", why)
	}
	for _, pattern := range askview.Suggested(ask) {
		field("suggests", askview.Pattern(pattern))
	}
	for _, warning := range view.Warnings {
		field("note", warning)
	}
}
