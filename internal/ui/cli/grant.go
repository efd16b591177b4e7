package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/internal/ui/policylint"
	"github.com/agent-authority/authority/protocol"
)

type grantFlags struct {
	session, project, principal string
	tree, exact                 bool
	span                        spanFlag
}

func (a *app) grantCommand() *cobra.Command {
	var flags grantFlags
	cmd := &cobra.Command{
		Use:   "grant SURFACE PATTERN (--session S | --project)",
		Short: "Allow calls that would ask, in a session or a project",
		Long: "Allow the calls that match PATTERN on SURFACE and would otherwise ask. In a pattern,\n" +
			"* is any text and ? is one character. SURFACE may be a kind of effect, such as\n" +
			"reaches. A grant never lifts a deny.",
		Example: "  authority grant bash 'npm run *' --project\n" +
			"  authority grant reaches api.example.com --project\n" +
			"  authority grant external_directory_read '/opt/sdk/*' --session s1 --for 1h\n" +
			"  authority grant bash 'make *' --project=/srv/app --principal build-7",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("want a surface and a pattern, not %s: quote the pattern, as in `authority grant bash 'git push *' --project`, "+
					"and write another project as --project=PATH", count(len(args), "argument"))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			wanted, err := flags.grant(protocol.Surface(args[0]), args[1])
			if err != nil {
				return err
			}
			grant, err := request(cmd, func(c *admin.Client, ctx context.Context) (admin.Grant, error) { return c.Grant(ctx, wanted) })
			if err != nil {
				return err
			}
			if wanted.ForMS == 0 && !grant.ExpiresAt.IsZero() {
				a.noteLongest("grant", grant.ExpiresAt.Sub(grant.AddedAt))
			}
			_, isEffect := ruleset.NamedEffect(string(wanted.Surface))
			if fault := policylint.NameFault(wanted.Surface); fault != "" && !isEffect {
				a.warnf("warning: %s", fault)
			}
			return show(a, grant, func() {
				a.printf("Granted %s for %s", askview.Pattern(grant.GrantPattern), askview.Grantee(grant))
				if !grant.ExpiresAt.IsZero() {
					a.printf(", until %s", stamp(grant.ExpiresAt))
				}
				a.printf(".\nEnd it with: authority revoke %s\n", grant.ID)
			})
		},
	}
	set := cmd.Flags()
	set.StringVar(&flags.session, "session", "", "for this session and its subagents; another principal's is PRINCIPAL/S")
	set.BoolVar(&flags.tree, "tree", false, "with --session: from its root session down")
	set.StringVar(&flags.project, "project", "", "for every session in this folder's project, or with --project=`PATH` in that one")
	set.Lookup("project").NoOptDefVal = "."
	set.StringVar(&flags.principal, "principal", "", "whose session or project it is, if not the local agents'")
	set.BoolVar(&flags.exact, "exact", false, "take the pattern as plain text, so that a * is a *")
	set.Var(&flags.span, "for", "end the grant after this long, such as 1h")
	return cmd
}

func (f grantFlags) grant(surface protocol.Surface, pattern string) (g admin.NewGrant, err error) {
	if surface == protocol.Surface(protocol.Reaches) && !f.exact && !strings.ContainsAny(pattern, "?(") {
		pattern = programs.Host(pattern) // as the judge spells it
	}
	g.GrantPattern = protocol.GrantPattern{Surface: surface, Pattern: pattern, Exact: f.exact}
	g.ForMS = f.span.milliseconds()
	switch {
	case (f.session == "") == (f.project == ""):
		return g, errors.New("say whom the grant is for, with one of --session S and --project; `authority sessions` lists the sessions")
	case f.project != "" && f.tree:
		return g, errors.New("--tree goes with --session, not --project")
	case f.project != "":
		g.Scope, g.Principal = protocol.ScopeProject, protocol.Principal(f.principal)
		g.Project, err = f.projectPath()
		return g, err
	}
	g.Scope, g.Session = protocol.ScopeSession, protocol.SessionID(f.session)
	if f.tree {
		g.Scope = protocol.ScopeTree
	}
	if f.principal != "" {
		g.Session = protocol.SessionID(f.principal + "/" + strings.TrimPrefix(f.session, f.principal+"/"))
	}
	return g, nil
}

// projectPath takes another principal's absolute path as it is: what this disk
// has under that name says nothing about theirs.
func (f grantFlags) projectPath() (string, error) {
	if filepath.IsAbs(f.project) && f.principal != "" && f.principal != string(protocol.LocalAgent) {
		return filepath.Clean(f.project), nil
	}
	dir, err := filepath.Abs(f.project)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is no folder here; for a project on another machine, add --principal with the name of its credentials", dir)
	}
	return facts.Project(facts.Root(dir)), nil
}

func (a *app) grantsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "grants",
		Short: "List the live grants",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return showRequest(a, cmd, (*admin.Client).Grants, func(grants []admin.Grant) {
				if len(grants) == 0 {
					a.printf("No grants. Make one in `authority attend`, or like this: authority grant bash 'npm run *' --project\n")
					return
				}
				t := a.newTable("ID", "ALLOWS", "FOR", "ENDS", "BY")
				for _, g := range grants {
					ends := expiresIn(g.ExpiresAt)
					if g.ExpiresAt.IsZero() && g.Scope != protocol.ScopeProject {
						ends = "with it"
					}
					t.row(string(g.ID), askview.Pattern(g.GrantPattern), askview.Grantee(g), ends, string(g.By))
				}
				t.flush()
			})
		},
	}
}

func (a *app) revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID",
		Short: "End a grant; a unique prefix or suffix of its id will do",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			revoke := func(c *admin.Client, ctx context.Context) (admin.Grant, error) {
				revoked, err := c.Revoke(ctx, events.GrantID(args[0]))
				if err != nil {
					return revoked, err
				}
				left, _ := c.GrantsLike(ctx, revoked) // it is revoked, whatever becomes of this
				for _, g := range left {
					a.warnf("note: grant %s still allows the same for %s", g.ID, askview.Grantee(g))
				}
				return revoked, nil
			}
			return showRequest(a, cmd, revoke, func(grant admin.Grant) {
				a.printf("Revoked %s for %s.\n", askview.Pattern(grant.GrantPattern), askview.Grantee(grant))
			})
		},
	}
}
