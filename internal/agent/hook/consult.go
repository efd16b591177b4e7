package hook

import (
	"bytes"
	"context"
	"os"
	"sync"
	"time"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/agent/hosts"
	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/protocol"
)

// consult takes an event to the authority, and waits up to stallLimit for a slow one.
func consult(ctx context.Context, e hosts.Event, stallLimit time.Duration) hosts.Result {
	if e.Base.Session == "" {
		e.Report, e.Notice = "", false
	}
	if len(e.Calls) == 0 && (e.Gate || e.Report == "" && !e.Notice && e.Prompts.Typed == nil) {
		return hosts.Result{}
	}
	// An event that only marks an end is no reason to start the service.
	c, err := connect(ctx, e.Gate || e.Report == protocol.ReportOpened, client.WithHostDirs(e.HostDirs...), client.WithStallLimit(stallLimit))
	if err != nil {
		return failed(err)
	}
	defer c.Close()
	if e.StartDir != "" {
		e.Base.Root = facts.Root(e.StartDir)
	}

	var result hosts.Result
	if e.Gate {
		result = gate(ctx, c, e)
	} else {
		result.Notice = inform(ctx, c, e)
	}
	if result.Notice != "" && e.Transcript != "" && endsWithNotice(e.Transcript, result.Notice) {
		result.Notice = "" // the model has lately been given it
	}
	return result
}

// inform tells the authority of an event that is no gate, and returns the yolo notice.
// The host could do nothing about an error.
func inform(ctx context.Context, c *client.Client, e hosts.Event) string {
	if typed := typed(e); typed != nil {
		_ = c.Prompt(ctx, e.Prompts.Session, e.Prompts.Parent, typed)
	}
	var notice string
	var asking sync.WaitGroup
	if e.Notice {
		asking.Go(func() { notice, _ = c.Notice(ctx, e.Base.Session, e.Base.Parent) })
	}
	if e.Report != "" {
		_ = c.Report(ctx, protocol.Report{Kind: e.Report, Intent: e.Base})
	}
	asking.Wait()
	return notice
}

// judge returns the strictest decision of an event's calls, and the yolo notice. That
// and the user's prompts go with the first call.
func judge(ctx context.Context, c *client.Client, e hosts.Event) (strictest protocol.Decision, notice string) {
	var last protocol.Decision
	extras := client.Extras{Notice: e.Notice, Typed: typed(e), Prompted: protocol.SessionRequest{Session: e.Prompts.Session, Parent: e.Prompts.Parent}}
	for i, call := range e.Calls {
		in := e.Intent(call)
		if call.Aspect && !needsAsking(ctx, c, in, last) {
			continue
		}
		if i == 0 {
			last, notice = c.AskWith(ctx, in, extras)
			strictest = last
		} else if last = c.Ask(ctx, in); last.Result < strictest.Result {
			strictest = last
		}
		if last.Result == protocol.Deny && last.Resolution != protocol.Observed {
			break
		}
	}
	if strictest.Resolution == protocol.Cancelled && ctx.Err() != nil {
		strictest.Reason = "Authority did not allow this call: " + context.Cause(ctx).Error() + "."
	}
	return strictest, notice
}

// needsAsking spares the log a second entry for one call, and a person a second
// prompt, where the second reading of that call can change nothing.
func needsAsking(ctx context.Context, c *client.Client, aspect protocol.Intent, whole protocol.Decision) bool {
	ruling, err := c.Query(ctx, protocol.Query{Intent: aspect})
	if err != nil || ruling.Action == protocol.Deny {
		return true
	}
	byPerson := whole.Resolution == protocol.UserApproved || whole.Resolution == protocol.UserApprovedForSession ||
		whole.Resolution == protocol.HostPrompt
	return ruling.Action == protocol.Ask && !byPerson
}

// endsWithNotice searches the last part of a transcript in JSON. A notice from
// before that has likely left the model's context, and is worth giving again.
func endsWithNotice(transcript, notice string) bool {
	quoted, _ := jsonout.Unescaped(notice) // a string always encodes
	return bytes.Contains(Tail(transcript, 512<<10), quoted[1:len(quoted)-1])
}

// Tail returns up to size bytes from the end of a file, or none if it cannot be read.
func Tail(name string, size int64) []byte {
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	tail := make([]byte, min(info.Size(), size))
	n, _ := file.ReadAt(tail, info.Size()-int64(len(tail))) // a short read finds less
	return tail[:n]
}
