package bus

import (
	"fmt"
	"log/slog"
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

func (l *serverLog) Warnf(format string, v ...any) {
	// MaxPayload is deliberate, and the operator can do nothing about it.
	if !strings.HasPrefix(format, "Maximum payloads over") {
		l.Errorf(format, v...)
	}
}

// Errorf only warns: most of the server's errors are a client's.
func (l *serverLog) Errorf(format string, v ...any) {
	l.Warn("nats", "detail", fmt.Sprintf(format, v...))
}

func (l *serverLog) Fatalf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	l.fatal.CompareAndSwap(nil, &text)
}
