package cli_test

import (
	"context"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// checkpointCommands do a client's part, in the script's working directory:
// `take CALL SESSION [ANCESTOR...]`, which sets $ID, and `end SESSION`.
var checkpointCommands = map[string]func(*testscript.TestScript, bool, []string){
	"take": func(ts *testscript.TestScript, _ bool, args []string) {
		var need protocol.CheckpointNeed
		for _, session := range args[1:] {
			need.Sessions = append(need.Sessions, protocol.SessionID(session))
		}
		c := checkpoint.Take(context.Background(), home.Dir(ts.Getenv("AUTHORITY_HOME")), ts.MkAbs("."), protocol.IntentID(args[0]), need)
		if c.Problem != "" {
			ts.Fatalf("%s", c.Problem)
		}
		ts.Setenv("ID", c.ID)
	},
	"end": func(ts *testscript.TestScript, _ bool, args []string) {
		checkpoint.End(context.Background(), home.Dir(ts.Getenv("AUTHORITY_HOME")), "", protocol.SessionID(args[0]))
	},
}
