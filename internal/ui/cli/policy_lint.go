package cli

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/internal/ui/offline"
	"github.com/agent-authority/authority/internal/ui/policylint"
	"github.com/agent-authority/authority/protocol"
)

func (a *app) policyLintCommand() *cobra.Command {
	o := offlineFlags{noGuard: true, ownFiles: true}
	cmd := &cobra.Command{
		Use:   "lint [FILE...]",
		Short: "Find rules that do not do what they seem to",
		Long: `Find rules that can never fire, misspelt surfaces, other agents' syntax, and files
that are denied to a tool but not to the shell. Without a FILE it checks all the
files of the authority's home and of this project; FILEs are merged in the order
given. The exit status is 1 if anything is found.`,
		RunE: func(_ *cobra.Command, names []string) error {
			j, err := a.offlineJudge(o)
			if err != nil {
				return err
			}
			files := namedPolicies(names)
			if len(names) == 0 {
				files = weakestFirst(slices.Concat(j.Home, offline.ParseProject(facts.ProjectFiles(facts.Root(o.cwd)))))
			}
			if len(files) == 0 {
				return errors.New("there is no policy to check; `authority policy init` writes one")
			}
			return a.printFindings(policylint.Lint(j.Env.Home, files), len(files))
		},
	}
	cmd.Flags().StringVar(&o.cwd, "cwd", "", "check the project of `DIR`")
	return cmd
}

// namedPolicies reads files in the scopes that their names suggest.
func namedPolicies(names []string) []*ruleset.File {
	var files []*ruleset.File
	for _, name := range names {
		scope, agent := protocol.OriginGlobal, ""
		if base := filepath.Base(name); base == "managed.json" {
			scope = protocol.OriginManaged
		} else if stem, ok := strings.CutSuffix(base, ".md"); ok {
			scope, agent = protocol.OriginAgent, stem
		}
		files = append(files, ruleset.Parse(policyfiles.ReadFile(scope, agent, name)))
	}
	return files
}

func weakestFirst(files []*ruleset.File) []*ruleset.File {
	order := []protocol.Origin{protocol.OriginGlobal, protocol.OriginProject, protocol.OriginAgent, protocol.OriginProjectAgent}
	slices.SortStableFunc(files, func(a, b *ruleset.File) int {
		return cmp.Compare(slices.Index(order, a.Source.Scope), slices.Index(order, b.Source.Scope))
	})
	return files
}

func (a *app) printFindings(found []policylint.Finding, files int) error {
	err := show(a, found, func() {
		for _, finding := range found {
			a.printf("%s\n", visible.Line(finding.String()))
		}
		if len(found) == 0 {
			a.printf("Nothing found in %s.\n", count(files, "file"))
		}
	})
	if err == nil && len(found) > 0 {
		return exitStatus(1)
	}
	return err
}
