// Command hurried is the authority with a clock that runs FACTOR times as fast, so
// that a benchmark can outlast its memory of ids. It serves the home in
// $AUTHORITY_HOME, prints the address of its metrics, and runs until it is killed.
//
// Usage: hurried FACTOR
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/service"
	"github.com/agent-authority/authority/internal/service/settings"
)

func main() {
	factor, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	began, fixed := time.Now(), settings.Defaults()
	fixed.MetricsListen = "127.0.0.1:0"
	log.Fatal(service.Run(context.Background(), service.Config{
		Home:     home.Dir(os.Getenv("AUTHORITY_HOME")),
		Settings: func() (settings.Settings, error) { return fixed, nil },
		Logger:   slog.Default(),
		Now:      func() time.Time { return began.Add(time.Since(began) * time.Duration(factor)) },
		Ready:    func(started service.Started) { fmt.Println(started.Metrics) },
	}))
}
