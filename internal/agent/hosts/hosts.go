// Package hosts translates between agent hosts and the authority: a hook's
// payload becomes an Event, and a Result becomes the host's own answer. It
// holds no policy and talks to nobody; package hook does that.
package hosts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
)

// Machine is what an adapter may learn beyond the payload.
type Machine struct {
	Getenv func(string) string
	// Disk is the root directory.
	Disk fs.FS
	// Launch returns the command line of the host's process, above the hook, and
	// whether it has a terminal.
	Launch func(host known.Name) (args []string, terminal bool)
}

// Event is what a host has told its hook. The zero value calls for nothing.
type Event struct {
	// Name is the host's own name for the event.
	Name string
	// Gate says that the host holds a tool call until the hook answers. Only a
	// gate may be blocked.
	Gate bool
	// Calls must all be allowed. A gate with none is the host's bookkeeping.
	Calls []Translated
	// Report is what to tell the authority of the session, if anything.
	Report protocol.ReportKind
	// Notice says that the answer can carry the yolo notice to the model.
	Notice bool
	// Transcript, if set, is searched for the notice first, so that an event
	// which comes with every call does not fill the model's context with it.
	Transcript string
	// Refusal is why a change of settings must not take effect, if it must not.
	Refusal string
	// Rewritable is set if the answer can replace the command of the one call.
	Rewritable *Rewritable
	// Prompts is what the event shows of the user's prompts.
	Prompts Prompts

	// Base holds what the event's intents and its report have in common.
	Base protocol.Intent
	// StartDir is where the session began. Its project is the session's root.
	StartDir string
	// startGuessed says that StartDir is only the call's own directory, which
	// may lie outside the root that the authority holds for the session.
	startGuessed bool
	// HostDirs hold the host's own files, which the model may read.
	HostDirs []string

	// guest is the host that sent the event, if that is not the hook's own.
	guest known.Name
	// stamp is set by a host that may give one call to two hooks. It is the same
	// for both, and for no other call.
	stamp string
}

// Translated is a host's tool call in our tools' names and arguments.
type Translated struct {
	Tool  string
	Input protocol.Input
	// CWD is set if the call has a working directory of its own.
	CWD string
	// Aspect marks one that is no call of its own, but another way to judge the
	// one before it: a patch is an edit, and also a write of the files that it
	// creates. A person who allowed the first is not asked about this one.
	Aspect bool
	// inSandbox marks one that stays in the sandbox, though its event leaves it.
	inSandbox bool
}

// Intent returns the intent that asks for c.
func (e Event) Intent(c Translated) protocol.Intent {
	in := e.Base
	in.Tool, in.Input, in.Unsandboxed = c.Tool, c.Input, in.Unsandboxed && !c.inSandbox
	if c.CWD != "" {
		in.CWD = c.CWD
	}
	if e.stamp != "" {
		// The authority decides an id once, so neither hook need know of the other.
		sum := sha256.Sum256(append(encode(in), e.stamp...))
		in.ID = protocol.IntentID(ulid.ULID(sum[:len(ulid.ULID{})]).String())
	}
	return in
}

// Result is what came of an Event.
type Result struct {
	// Decision is nil if nothing was judged.
	Decision *protocol.Decision
	Notice   string
	// Command, if set, is to run in the place of the call's own.
	Command string
}

// Adapter speaks one host's dialect.
type Adapter struct {
	Name known.Name
	// Deadline is just short of the time-out after which the host, if nobody
	// has configured another, stops waiting for its hook and runs the call.
	Deadline time.Duration
	// Gates are the events at which the host holds a tool call, the main one first.
	Gates []string

	read   func(*Event, object, Machine) error
	answer func(Event, Result) []byte
	// plugin says that the hook is started by our plugin, not by the host itself.
	plugin bool
}

// never is the deadline in a host that has no time-out.
const never = 24 * time.Hour

var adapters = []Adapter{
	{known.Claude, 590 * time.Second, []string{"PreToolUse"}, readClaude, answerClaude, false},
	{known.Codex, 590 * time.Second, []string{"PreToolUse", "PermissionRequest"}, readCodex, answerCodex, false},
	{known.Gemini, 55 * time.Second, []string{"BeforeTool"}, readGemini, answerGemini, false},
	{known.Pi, never, []string{"tool_call"}, readPi, answerPlugin, true},
	{known.OpenCode, never, []string{"tool.execute.before"}, readOpenCode, answerPlugin, true},
	{known.Dsh, never, []string{"tools/pre-execute"}, readDsh, answerPlugin, true},
	{known.Copilot, 25 * time.Second, []string{"PreToolUse"}, readCopilot, answerCopilot, false},
	{known.Qwen, 55 * time.Second, []string{"PreToolUse"}, readQwen, answerQwen, false},
	{known.Cursor, 55 * time.Second, []string{"preToolUse", "beforeMCPExecution"}, readCursor, answerCursor, false},
}

// Find returns the adapter for the host called name.
func Find(name known.Name) (Adapter, bool) {
	if at := slices.IndexFunc(adapters, func(a Adapter) bool { return a.Name == name }); at >= 0 {
		return adapters[at], true
	}
	return Adapter{}, false
}

// Read translates a payload. With an error, the Event still says whether the
// host waits at a gate, which must then be blocked.
func (a Adapter) Read(payload []byte, m Machine) (Event, error) {
	p, err := parseObject(payload)
	if err != nil {
		return a.Recognize(payload), fmt.Errorf("the hook's input is not a JSON object: %w", err)
	}
	guest := a.guestIn(p)
	a = a.or(guest)
	e := a.event(p.text(eventKey))
	e.guest = guest
	switch {
	case e.Name == "":
		return e, errors.New("the hook's input has no " + eventKey)
	case e.Gate && !slices.Contains(a.Gates, e.Name):
		return e, fmt.Errorf("%s sends no event \"%s\"; is the hook set up with another host's name?", a.Name, visible.Line(e.Name))
	}
	e.Base.Host = string(a.Name)
	err = a.read(&e, p, m)
	a.noteRewritable(&e, p)
	e.Prompts = readPrompts(a.Name, e, p, m)
	return e, err
}

// guestIn names the host that sent a payload, if it is one of those that
// run the hooks in Claude Code's settings beside their own.
func (a Adapter) guestIn(p object) known.Name {
	switch {
	case a.Name != known.Claude:
	case p.given("cursor_version"):
		return known.Cursor
	case p.given("timestamp") && !p.given("permission_mode"):
		return known.Copilot
	}
	return ""
}

// or returns the guest's adapter, if there is a guest.
func (a Adapter) or(guest known.Name) Adapter {
	if other, ok := Find(guest); ok {
		return other
	}
	return a
}

// runsIn notes a host's use of the user's own shell. In place of one such as
// fish it may take zsh, if that is installed.
func (e *Event) runsIn(shell string, m Machine) {
	name := path.Base(shell)
	if strings.Contains(name, "zsh") || shell != "" && !strings.Contains(name, "bash") && m.exists("/bin/zsh") {
		e.Base.Shell = protocol.Zsh
	}
}

// interactive reports whether a person runs a host that takes -p for a headless turn.
func (m Machine) interactive(host known.Name) bool {
	args, terminal := m.Launch(host)
	return terminal && !m.headless(args)
}

func (m Machine) headless(args []string) bool {
	return m.Getenv("CI") == "true" || slices.ContainsFunc(args, func(arg string) bool {
		return arg == "-p" || arg == "--print" || arg == "--prompt" || strings.HasPrefix(arg, "--prompt=")
	})
}

// Recognize returns as much of an Event as a payload shows that is cut short or
// cannot be read: its name, and whether it is a gate.
func (a Adapter) Recognize(payload []byte) Event { return a.event(findEventName(payload)) }

// event counts as a gate an event without a name, and any host's main gate too: if
// the hook said nothing at either, the call would run.
func (a Adapter) event(name string) Event {
	named := func(gate string) bool { return strings.EqualFold(gate, name) }
	anyHost := slices.ContainsFunc(adapters, func(other Adapter) bool { return named(other.Gates[0]) })
	return Event{Name: name, Gate: name == "" || anyHost || slices.ContainsFunc(a.Gates, named)}
}

// Answer is how a hook ends.
type Answer struct {
	Stdout, Stderr string
	Status         int
	// Objection is the reason in Stdout, if that keeps a call from just running.
	// Where the host cannot be given Stdout, the hook must block in another way.
	Objection string
}

// Answer words a result for the host. Anything but an allow, or an ask that
// the host said it could put to its user, blocks the call.
func (a Adapter) Answer(e Event, o Result) Answer {
	a = a.or(e.guest)
	if o.Decision == nil || !e.Gate {
		return Answer{Stdout: string(a.answer(e, Result{Notice: o.Notice}))}
	}
	d := *o.Decision
	if o.dependsOnSandbox(e) {
		d.Result, d.Reason, o.Command = protocol.Deny, "This call may run only in a sandbox, and its host cannot put it in one.", ""
	}
	if d.Result == protocol.Ask && (d.Resolution != protocol.HostPrompt || !e.Base.CanPrompt) {
		d.Result = protocol.Deny
	}
	if d.Result != protocol.Allow && strings.TrimSpace(d.Reason) == "" {
		d.Reason = "Authority did not allow this call (" + string(d.Resolution) + ")."
	}
	if !a.plugin && !slices.Contains(a.Gates, e.Name) {
		// The JSON answer depends on the event; this form blocks any.
		return Answer{Stderr: d.Reason + "\n", Status: 2}
	}
	answer := Answer{Stdout: string(a.answer(e, Result{Decision: &d, Notice: o.Notice, Command: o.Command}))}
	if d.Result != protocol.Allow && answer.Stdout != "" {
		answer.Objection = d.Reason
	}
	return answer
}
