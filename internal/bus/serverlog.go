package bus

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
)

// serverLog is the server's logger. The server's own would exit the process on
// a fatal error.
type serverLog struct {
	*slog.Logger
	fatal atomic.Pointer[string]
}

func (l *serverLog) Tracef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any) {}

func (l *serverLog) Noticef(format string, v ...any) { l.Debug("nats: " + fmt.Sprintf(format, v...)) }

func (l *serverLog) Warnf(format string, v ...any) { l.Errorf(format, v...) }

// routine holds the starts of complaints that an operator can do nothing about,
// or that the service words itself. A node that is down would cost a dozen lines
// a second.
var routine = []string{
	"Maximum payloads over", "Error trying to connect to route", "Waiting for routing",
	"JetStream has not established contact", "Metalayer blocking snapshot",
}

// Errorf only warns: most of the server's errors are a client's.
func (l *serverLog) Errorf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	if slices.ContainsFunc(routine, func(start string) bool { return strings.HasPrefix(text, start) }) {
		l.Debug("nats: " + text)
		return
	}
	l.Warn("nats", "detail", text)
}

func (l *serverLog) Fatalf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	l.fatal.CompareAndSwap(nil, &text)
}
