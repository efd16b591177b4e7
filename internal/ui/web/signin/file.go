package signin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/home"
)

// File lets sign-ins outlast a restart. Losing it signs everybody out.
type File struct {
	Home home.Dir
	// Name is that of the file in the home. Without one nothing is kept.
	Name string
	// Rights names what a sign-in gives. Those made under other rights are
	// dropped, so that an auditor's browser does not wake up an operator's.
	Rights string
}

type contents struct {
	Rights  string   `json:"rights"`
	SignIns []signIn `json:"sign_ins"`
}

func (f File) load() []signIn {
	var stored contents
	raw, err := os.ReadFile(f.Home.Path(f.Name))
	if err != nil || json.Unmarshal(raw, &stored) != nil || stored.Rights != f.Rights {
		return nil
	}
	return stored.SignIns
}

// save fails only if the file may still hold a sign-in that has ended.
func (f File) save(signIns []signIn) error {
	if f.Name == "" || len(signIns) > 0 && f.write(signIns) == nil {
		return nil
	}
	if err := os.Remove(f.Home.Path(f.Name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("signed out, but only until `authority web` restarts: %w", err)
	}
	return nil
}

func (f File) write(signIns []signIn) error {
	if err := f.Home.Make(); err != nil {
		return err
	}
	return wholefile.Write(f.Home.Path(f.Name), func(w io.Writer) error { return jsonout.WriteLine(w, contents{f.Rights, signIns}) })
}
