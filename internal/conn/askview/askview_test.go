package askview_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/protocol"
)

func viewOf(t *testing.T, tool, input string) askview.View {
	t.Helper()
	ask := protocol.OpenAsk{Tool: tool}
	if err := json.Unmarshal([]byte(input), &ask.Input); err != nil {
		t.Fatal(err)
	}
	return askview.Of(ask)
}

func TestBody(t *testing.T) {
	for _, c := range []struct{ name, tool, input, want, warning string }{
		{"a command, and its other arguments", "bash", `{"command":"a\n\tb","workdir":"/etc"}`, "│a\n│    b\n·workdir: /etc", ""},
		{"hidden characters", "bash", `{"command":"a\u001b[2J\rb\u202e"}`, `│a\x1b[2J\rb\u{202e}`, "hidden characters"},
		{"a command that is no text", "bash", `{"command":["a"]}`, `·command: ["a"]`, ""},
		{"a write", "write", `{"path":"f","content":"a\nb\n"}`, "·path: f\n+a\n+b", ""},
		{"an empty write", "write", `{"path":"f","content":""}`, "·path: f\n…empty", ""},
		{"an edit", "edit", `{"path":"f","edits":[{"oldText":"a\nb","newText":"a\nc\nb"}]}`, "·path: f\n a\n+c\n b", ""},
		{"an edit in the older form", "edit", `{"oldText":"a","newText":"b"}`, "-a\n+b", ""},
		{"tabs made blanks", "edit", `{"oldText":"\ta\n\tb","newText":"    a\n\tb"}`, "-→   a\n+    a\n →   b", ""},
		{"trailing blanks", "edit", `{"patch":"-a  \n+a\n"}`, "-a··\n+a", ""},
		{"a line break taken away", "edit", `{"oldText":"a\n","newText":"a"}`, "-a\n+a\n…no line break after it", ""},
		{"a deletion", "edit", `{"oldText":"a","newText":""}`, "-a", ""},
		{"two edits", "edit", `{"edits":[{"oldText":"a","newText":"b"},{"oldText":"","newText":"c"}]}`, "…change 1 of 2\n-a\n+b\n…change 2 of 2\n+c", ""},
		{"changes far apart", "edit", `{"oldText":"a\n1\n2\n3\n4\n5\n6\n7\nb","newText":"A\n1\n2\n3\n4\n5\n6\n7\nB"}`,
			"-a\n+A\n 1\n 2\n 3\n…unchanged lines\n 5\n 6\n 7\n-b\n+B", ""},
		{"an edit with more to it", "edit", `{"edits":[{"oldText":"a","newText":"b","all":true}]}`, `·edits: [{"oldText":"a","newText":"b","all":true}]`, ""},
		{"a patch", "edit", `{"patch":"*** Update File: f\n x\n-a\n+b\n"}`, "·*** Update File: f\n x\n-a\n+b", ""},
		{"an excerpt", "write", `{"content":{"$preview":"ab","$size":900000,"$sha256":"0"}}`, "+ab\n…an excerpt: these are the first 2 of 900000 bytes", "excerpt"},
		{"something dressed as an excerpt", "write", `{"content":{"$preview":"a","$size":1,"$sha256":"0","x":2}}`, `·content: {"$preview":"a","$size":1,"$sha256":"0","x":2}`, ""},
		{"contents from the log", "write", `{"content":{"$size":7,"$digest":"0"}}`, "…7 bytes, which the log does not keep", ""},
		{"any other tool", "deploy", `{"b":"x\ny","a":null}`, "·a: null\n·b:\n│x\n│y", ""},
		{"no arguments", "deploy", `{}`, "…no arguments", ""},
	} {
		view := viewOf(t, c.tool, c.input)
		var lines []string
		for _, line := range view.Body {
			lines = append(lines, line.Kind.Mark()+line.Text)
		}
		if got := strings.Join(lines, "\n"); got != c.want {
			t.Errorf("%s: want\n%s\ngot\n%s", c.name, c.want, got)
		}
		if got := strings.Join(view.Warnings, " "); !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
			t.Errorf("%s: want a warning of %q, got %q", c.name, c.warning, got)
		}
	}
}

func TestWhoAndWhy(t *testing.T) {
	view := askview.Of(protocol.OpenAsk{
		Principal: "ci", Session: "s2", Parent: "local/s1", Agent: "reviewer", Host: "pi", Machine: "build-7", Tool: "bash",
		Accesses: []protocol.Access{
			{Surface: "bash", Value: "git push", Pattern: "git push *", Origin: protocol.OriginProject},
			{Surface: "external_directory", Value: "/opt/x", Pattern: "*", Origin: protocol.OriginGlobal},
			{Surface: "deploy", Value: "*", Pattern: "*", Origin: protocol.OriginBuiltin},
			{Surface: "opaque", Value: "eval $X", Pattern: "*", Origin: protocol.OriginBuiltin},
		},
	})
	want := `subagent reviewer (pi) on build-7, session ci/s2, under local/s1
the project rule "git push *" asks about bash "git push"
the global policy asks by default about external_directory "/opt/x", outside the project
no rule allows deploy
opaque "eval $X": its text does not show all that it runs`
	if got := view.Who + "\n" + strings.Join(view.Why, "\n"); got != want {
		t.Errorf("want\n%s\ngot\n%s", want, got)
	}
}

func TestNothingOfAnAgentsIsLeftToBeObeyed(t *testing.T) {
	const evil = "\x1b]0;x\a\n\u202e\u009b"
	ask := protocol.OpenAsk{
		Principal: evil, Session: evil, Parent: evil, Agent: evil, Host: evil, Machine: evil, CWD: evil, Tool: evil,
		Input:    protocol.Input{"path": json.RawMessage(`"\u001b"`), evil: json.RawMessage("{\"k\":\"\u202e\"}")},
		Accesses: []protocol.Access{{Surface: evil, Value: evil, Pattern: evil, Origin: evil}},
	}
	v := askview.Of(ask)
	texts := append(v.Why, v.Title, v.Summary, v.Asker, v.Who, v.Folder,
		askview.Pattern(protocol.GrantPattern{Surface: evil, Pattern: evil}), askview.Outcome(protocol.Decision{Resolution: evil}))
	for _, line := range v.Body {
		texts = append(texts, line.Text)
	}
	for _, text := range texts {
		if visible.Line(text) != text {
			t.Errorf("%q is not safe to show", text)
		}
	}
}

func TestWhatLastsComesFirst(t *testing.T) {
	deletes := func(target string) protocol.Effect { return protocol.Effect{Kind: protocol.Deletes, Target: target} }
	outside, inside, writes := deletes("/opt/a"), deletes("/p/b"), protocol.Effect{Kind: protocol.Writes, Target: "/opt/a"}
	pushes, drops, loses := protocol.Effect{Kind: protocol.Pushes}, protocol.Effect{Kind: protocol.DropsData}, protocol.Effect{Kind: protocol.LosesWork}
	inline, stash := protocol.Effect{Kind: protocol.RunsInline}, protocol.Effect{Kind: protocol.LosesWork, Target: "commits"}
	lasting := func(kinds ...protocol.EffectKind) askview.Stakes {
		return askview.Stakes{Undo: protocol.Undo{Lasting: kinds}}
	}
	saved := askview.Stakes{Checkpointed: true}
	for want, c := range map[string]struct {
		effects []protocol.Effect
		known   askview.Stakes
	}{
		"!destroys stored data, ?pushes to the remote, deletes b": {[]protocol.Effect{inside, pushes, drops}, lasting(protocol.Pushes, protocol.DropsData)},
		"!deletes b": {[]protocol.Effect{inside}, lasting(protocol.Deletes)},
		"!deletes /opt/a, outside the project, ?deletes b": {[]protocol.Effect{inside, outside}, lasting(protocol.Deletes)},
		"discards work": {[]protocol.Effect{loses}, askview.Stakes{Undo: protocol.Undo{Reversible: true}}},

		// These never waited.
		"!destroys stored data, ?discards work":               {[]protocol.Effect{loses, drops}, askview.Stakes{}},
		"?deletes b":                                          {[]protocol.Effect{inside}, askview.Stakes{}},
		"!deletes /opt/a, outside the project, deletes b":     {[]protocol.Effect{inside, outside}, saved},
		"!deletes .git, !deletes the project's folder":        {[]protocol.Effect{deletes("/p/.git"), deletes("/p")}, saved},
		"?deletes /tmp/a, outside the project":                {[]protocol.Effect{deletes("/tmp/a")}, saved},
		"!discards commits or stashes, ?pushes to the remote": {[]protocol.Effect{pushes, stash}, saved},
		"?writes /opt/a, outside the project":                 {[]protocol.Effect{writes}, saved},
		"!writes /opt/a, outside the project":                 {[]protocol.Effect{writes}, askview.Stakes{Held: []protocol.EffectKind{protocol.Writes}}},
		"?runs code that is not the project's":                {[]protocol.Effect{inline}, saved},
		"runs code that is not the project's":                 {[]protocol.Effect{inline}, askview.Stakes{Confined: true}},
	} {
		c.known.Effects, c.known.Root = c.effects, "/p"
		var got []string
		for _, e := range c.known.Weigh(5) {
			got = append(got, []string{"", "?", "!"}[e.Permanence]+e.Text)
		}
		if strings.Join(got, ", ") != want || c.known.Lasts() != (want[0] == '!') {
			t.Errorf("want %s, got %q", want, got)
		}
	}
}

func TestGrantWarnings(t *testing.T) {
	ask := protocol.OpenAsk{
		CWD: "/p", Home: "/home/me", Effects: []protocol.Effect{{Kind: protocol.Reaches, Target: "api.example.com"}},
		Accesses: []protocol.Access{
			{Surface: "bash", Value: "make build", Grants: []protocol.GrantPattern{{Surface: "bash", Pattern: "make build *"}}},
			{Surface: "external_directory", Value: "../opt/x"}, {Surface: "deploy", Value: "*"}, {Surface: "mcp", Value: "s:merge"},
		},
	}
	for _, c := range []struct {
		surface       protocol.Surface
		pattern, want string
	}{
		{"bash", "make build *", ""}, {"bash", "make b*", ""}, {"bash", "=make build", ""}, {"deploy", "*", ""},
		{"reaches", "*.example.com", ""}, {"external_directory_read", "/opt/*", ""}, {"mcp", "s:merge(repo=a)", ""},
		{"bash", "*", "everything"}, {"bash", "* *", "everything"}, {"external_directory_read", "/*", "everything"},
		{"bash", " make *", "a blank"}, {"bash", "make build * ", "a blank"},
		{"bash", "=make build *", "ask again"}, {"bash", "=*", "ask again"}, {"bash", "make test", "ask again"}, {"reaches", "make *", "ask again"},
	} {
		pattern, exact := strings.CutPrefix(c.pattern, "=")
		got := askview.GrantWarnings(ask, []protocol.GrantPattern{{Surface: c.surface, Pattern: pattern, Exact: exact}})
		if (got == nil) != (c.want == "") || slices.ContainsFunc(got, func(text string) bool { return !strings.Contains(text, c.want) }) {
			t.Errorf("%s %q: want %q, got %q", c.surface, c.pattern, c.want, got)
		}
	}
}
