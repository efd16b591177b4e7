package protocol_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/agent-authority/authority/protocol"
)

func TestActionsAreOrderedAndOnlyExactWordsAreRead(t *testing.T) {
	t.Parallel()
	if min(protocol.Allow, protocol.Ask) != protocol.Ask || min(protocol.Ask, protocol.Deny) != protocol.Deny {
		t.Error("min is not the stricter")
	}
	for word, action := range map[string]protocol.Action{`"allow"`: protocol.Allow, `"ask"`: protocol.Ask, `"deny"`: protocol.Deny} {
		got := protocol.Action(9)
		text, _ := json.Marshal(action)
		if err := json.Unmarshal(text, &got); err != nil || got != action || string(text) != word {
			t.Errorf("%s is written %s and read as %v: %v", word, text, got, err)
		}
	}
	for _, word := range []string{"", "Allow", "allow ", "alow", "2"} {
		got := protocol.Allow
		if err := got.UnmarshalText([]byte(word)); err == nil || got != protocol.Deny {
			t.Errorf("%q is read as %v: %v", word, got, err)
		}
	}
	if protocol.Action(9).String() != "deny" {
		t.Error("an action out of range does not deny")
	}
}

func TestAReplyThatSaysNothingClearDenies(t *testing.T) {
	t.Parallel()
	for _, text := range []string{`{}`, `null`, `{"result":null}`, `{"result":2}`, `{"result":true}`, `{"result":"yes"}`, `{"resolution":"policy_allow"}`} {
		var decision protocol.Decision
		if _ = json.Unmarshal([]byte(text), &decision); decision.Result != protocol.Deny {
			t.Errorf("%s is %v", text, decision.Result)
		}
	}
}

func TestTheJSONThatOtherProgramsRelyOn(t *testing.T) {
	t.Parallel()
	same := func(value any, text string) {
		t.Helper()
		if err := json.Unmarshal([]byte(text), value); err != nil {
			t.Fatal(err)
		}
		if again, err := json.Marshal(value); err != nil || string(again) != text {
			t.Errorf("%v\n got %s\nwant %s", err, again, text)
		}
	}
	same(&protocol.Intent{}, `{"id":"i","session":"s1","parent":"s0","agent":"reviewer","cwd":"/w/app/src","root":"/w/app",`+
		`"tool":"bash","input":{"command":"git push","timeout":12345678901234567890},"can_prompt":true,"wait":true,"observe":true}`)
	same(&protocol.Query{}, `{"session":"s1","surface":"bash","value":"ls","configured":true}`)
	same(&protocol.Decision{}, `{"id":"","result":"deny","resolution":"unreachable","surface":"","pattern":"","origin":"","reason":"","seq":0}`)
	same(&protocol.Ruling{}, `{"action":"ask","surface":"bash","pattern":"*","origin":"global"}`)
	same(&protocol.Answer{}, `{"id":"i","answer":"tree","reason":"why"}`)
	same(&protocol.LinkReply{}, `{"verdict":"defer","reason":"why"}`)
	same(&protocol.Reply[protocol.Decision]{}, `{"need":{"paths":["/a"]}}`)
	same(&protocol.Reply[protocol.Decision]{}, `{"error":{"code":"refused","message":"no"}}`)
	same(&protocol.Reply[protocol.Done]{}, `{"result":{}}`)
}

func TestInputKeysMatchExactly(t *testing.T) {
	t.Parallel()
	var intent protocol.Intent
	if err := json.Unmarshal([]byte(`{"input":{"command":"real","Command":"decoy","count":3,"none":null}}`), &intent); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"command": "real", "COMMAND": "", "count": "", "none": "", "absent": ""} {
		if got := intent.Input.Text(key); got != want {
			t.Errorf("%s is %q", key, got)
		}
	}
	if text := "a \"b\"\n<é>\x00"; protocol.TextInput("k", text).Text("k") != text || protocol.Input(nil).Text("k") != "" {
		t.Error("text does not come back")
	}
}

func TestAValidNameIsOneLiteralToken(t *testing.T) {
	t.Parallel()
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	for c := range 256 {
		if name := string([]byte{'a', byte(c)}); protocol.ValidName(name) != (strings.IndexByte(allowed, byte(c)) >= 0) {
			t.Errorf("%q: %v", name, protocol.ValidName(name))
		}
	}
	if protocol.ValidName("") || !protocol.ValidName(allowed) || protocol.ValidName(allowed+"a") {
		t.Error("the length is not 1 to 64")
	}
}

func TestSubjects(t *testing.T) {
	t.Parallel()
	const realm = protocol.DefaultRealm
	for want, got := range map[string]string{
		"authority.v1.default.req.ci.intent": realm.Request("ci", protocol.VerbIntent),
		"authority.v1.default.inbox.ci":      realm.Inbox("ci"),
		"authority.v1.default.link.ci":       realm.Link("ci"),
		"authority.v1.default.terminal.ci.t": realm.Terminal("ci", "t"),
		"authority.v1.default.response.ci":   realm.Response("ci"),
		"authority.v1.default.log":           realm.Log(),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
