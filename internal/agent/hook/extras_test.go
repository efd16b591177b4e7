package hook_test

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func TestALinkHasThePromptsByTheCallAndTheModelItsNoticeAfterIt(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, `{"authorizerChain": ["reader"], "permission": {"*": "ask"}}`)
	file := b.Dir + "/reader.creds"
	b.Run("creds", "add", "reader", "--role", "link", "-o", file)
	linked, told := make(chan struct{}), make(chan []string, 1)
	reader, err := client.Connect(client.WithCredentials(file), client.WhenLinked(func() { close(linked) }))
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	go func() {
		_ = reader.Link(t.Context(), func(_ context.Context, ask protocol.OpenAsk) protocol.LinkReply {
			told <- ask.Prompts
			return protocol.LinkReply{Verdict: protocol.VerdictAllow}
		})
	}()
	<-linked

	call := testbed.Parse[struct {
		Session    string `json:"session_id"`
		Transcript string `json:"transcript_path"`
		Turn       string `json:"prompt_id"`
	}](t, captured(b, "claude/tool-shell"))
	b.Run("yolo", "on", "--session", call.Session)
	b.Write(call.Transcript, fmt.Sprintf(`{"type":"user","promptSource":"typed","promptId":%q,"message":{"content":"tidy up"}}`, call.Turn))
	// The shell stands for a host that no agent has started, whatever started the test.
	host := exec.Command("/bin/sh", "-c", "$HOOK; exit $?")
	host.Env, host.Stdin = b.With("HOOK=agent-shim hook claude").Env, strings.NewReader(captured(b, "claude/tool-shell"))
	want(t, testbed.Start(t, host).Wait(), `"allow"`, "Yolo mode is on")
	if prompts := <-told; !slices.Equal(prompts, []string{"tidy up"}) {
		t.Errorf("the link was told %q", prompts)
	}
}

func TestWithoutALinkOneReplyHasAllThatAHookAsks(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, allowAll)
	conn, err := transport.Dial(t.Context(), func() (creds.File, error) { return creds.Local(b.Home, protocol.LocalAgent) }, testbed.WaitLimit)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for _, asked := range []bool{true, false} {
		request := protocol.Request{Query: protocol.Query{Intent: b.Bash("s", "true")}, Prompts: &protocol.SessionRequest{Session: "s"}, Notice: asked}
		request.ID = protocol.IntentID(ulid.Make().String())
		x := conn.Begin(protocol.VerbIntent)
		if request.Facts, err = facts.Gather(&request.Intent); err == nil {
			err = transport.Send(x, request)
		}
		if err != nil {
			t.Fatal(err)
		}
		reply, _, err := transport.Await[protocol.Decision](t.Context(), x, time.Now().Add(testbed.WaitLimit))
		if err != nil || reply.Result == nil || (reply.Notice != nil) != asked {
			t.Errorf("notice %v: %+v, %v", asked, reply, err)
		}
	}
}
