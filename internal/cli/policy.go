package cli

import "github.com/spf13/cobra"

func (a *app) policyCommand() *cobra.Command {
	return group("policy", "Write, check and load policies")
}
