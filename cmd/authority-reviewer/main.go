// Command authority-reviewer is a link that has a model rule on asks.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/agent-authority/authority/internal/reviewer"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := reviewer.Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
