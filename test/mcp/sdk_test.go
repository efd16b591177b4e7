package mcp_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-authority/authority/test/testbed"
)

// TestMain is also a server, which unlike the file server speaks the newest protocol and has resources.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != "serve" {
		os.Exit(m.Run())
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "s"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "merge"}, func(context.Context, *mcp.CallToolRequest, map[string]any) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "merged"}}}, nil, nil
	})
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "db", URITemplate: "db://{a}/{b}"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "rows"}}}, nil
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func connect(t *testing.T, b *testbed.Bed, args ...string) *mcp.ClientSession {
	t.Helper()
	cmd := b.Command("agent-shim", append([]string{"mcp", "s"}, args...)...)
	cmd.Dir = "/"
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Errorf("closing: %v", err)
		}
	})
	return session
}

func expectTool(t *testing.T, s *mcp.ClientSession, tool, arguments string, isError bool, want string) {
	t.Helper()
	result, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: testbed.Parse[map[string]any](t, arguments)})
	if err != nil || result.IsError != isError || !strings.Contains(testbed.JSON(t, result.Content), want) {
		t.Errorf("%s %s: got %s, %v; want %q", tool, arguments, testbed.JSON(t, result), err, want)
	}
}

func TestTheSDKsClientAndServer(t *testing.T) {
	b := serving(t)
	self, _ := os.Executable()
	s := connect(t, b, "--wait", "--", self, "serve")
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = s.CallTool(ctx, &mcp.CallToolParams{Name: "merge"}) }()
	b.OpenAsks(1)
	expectTool(t, s, "merge", `{"repo": "acme/docs"}`, false, "merged")
	expectTool(t, s, "drop", `{}`, true, "Keep it.")
	cancel()
	b.OpenAsks(0)
	if _, err := s.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "db://hr/pay"}); err == nil || !strings.Contains(err.Error(), "is denied by") {
		t.Errorf("got %v, want the denial", err)
	}
	if read, err := s.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "db://shop/items"}); err != nil || read.Contents[0].Text != "rows" {
		t.Errorf("got %v, %v", read, err)
	}
}

func TestTheFileServer(t *testing.T) {
	hosts := os.Getenv("AGENT_HOSTS_DIR")
	if hosts == "" {
		testbed.Unavailable(t, "the file server needs AGENT_HOSTS_DIR=$(.ci/hosts)")
	}
	b := serving(t)
	b.Write(b.Project+"/.env", "KEY=1")
	b.Write(b.UserHome+"/diary.txt", "dear")
	s := connect(t, b, "--root", b.Project, "--", hosts+"/node/bin/node", hosts+"/mcp/node_modules/.bin/mcp-server-filesystem", b.Project, b.UserHome)
	if list, err := s.ListTools(t.Context(), nil); err != nil || len(list.Tools) < 10 {
		t.Errorf("got %v, %v; want the server's tools", list, err)
	}
	expectTool(t, s, "write_file", `{"path": "a.txt", "content": "hello"}`, false, "a.txt")
	expectTool(t, s, "read_text_file", `{"path": "a.txt"}`, false, "hello")
	expectTool(t, s, "read_text_file", `{"path": ".env"}`, true, "is denied by")
	expectTool(t, s, "read_multiple_files", `{"paths": ["a.txt", ".env"]}`, true, "is denied by")
	expectTool(t, s, "move_file", `{"source": ".env", "destination": "b.txt"}`, true, "is denied by")
	expectTool(t, s, "read_text_file", `{"path": "~/diary.txt"}`, true, "outside the project")
	expectTool(t, s, "create_directory", `{"path": ".authority"}`, true, "guard")
	for _, name := range []string{"b.txt", ".authority"} {
		if _, err := os.Stat(b.Project + "/" + name); err == nil {
			t.Errorf("%s was made", name)
		}
	}
}
