package notify

import (
	"context"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// inboxFile holds the process id and the address of the latest `authority web`.
const inboxFile = "web-address"

// Inbox says where an AskWaiting message finds the web inbox to link to.
type Inbox struct {
	// PublicURL is the setting. Without it, the link is to the inbox that runs
	// in Home just now, if any does.
	PublicURL string
	Home      home.Dir
}

// AnnounceInbox tells the notifier in dir that this process serves the inbox at
// address, until the function that it returns is called.
func AnnounceInbox(dir home.Dir, address string) (withdraw func()) {
	path, text := dir.Path(inboxFile), strconv.Itoa(os.Getpid())+" "+address
	_ = os.WriteFile(path, []byte(text), 0o600) // on a machine with no home there is no notifier
	return func() {
		if now, err := os.ReadFile(path); err == nil && string(now) == text {
			_ = os.Remove(path) // a dead process's is ignored anyway
		}
	}
}

// address returns "" if there is none that a reader could open. Only a local
// one, on this machine, can open a loopback address.
func (i Inbox) address(local bool) string {
	if i.PublicURL != "" || i.Home == "" {
		return i.PublicURL
	}
	text, _ := os.ReadFile(i.Home.Path(inboxFile))
	number, address, _ := strings.Cut(string(text), " ")
	pid, err := strconv.Atoi(number)
	if err != nil || syscall.Kill(pid, 0) != nil || !local && onLoopback(address) {
		return ""
	}
	return address
}

// Link returns the address of an ask, or "" if its reader could open none. It
// holds no credential: it opens only in a browser that has signed in.
func (i Inbox) Link(ask protocol.IntentID, local bool) string {
	if address := i.address(local); ask != "" && address != "" {
		return address + "/#ask=" + url.QueryEscape(string(ask))
	}
	return ""
}

// linking returns deliver with a link added to each message about an ask.
func (i Inbox) linking(local bool, deliver func(context.Context, message) error) func(context.Context, message) error {
	return func(ctx context.Context, m message) error {
		if m.URL = i.Link(m.ask, local); m.URL != "" {
			m.Detail += "\nor open: " + m.URL
		}
		return deliver(ctx, m)
	}
}

func onLoopback(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	return ip.IsLoopback() || strings.EqualFold(parsed.Hostname(), "localhost")
}
