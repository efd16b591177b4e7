// Package snapshot keeps a copy of the state, so that a start need not replay
// the whole log. It is only a cache: one that is missing, damaged, from another
// release or from another log is ignored, and the file may be deleted.
package snapshot

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/agent-authority/authority/internal/home"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/redact"
)

// fold counts changes to what State.Apply does that leave the state's types as
// they were. A change of the types shows by itself.
const fold = 1

// Store is one home's snapshot.
type Store struct {
	Home home.Dir
	// Key vouches for the file: it could otherwise hold any grant.
	Key redact.Key
}

func (s Store) path() string { return s.Home.Path("snapshot") }

// Write replaces the snapshot. Every event folded into state must be stored. It
// does not sync: a file that a power cut tears is ignored.
func (s Store) Write(state *projection.State) error {
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(state); err != nil {
		return fmt.Errorf("encoding a snapshot: %w", err)
	}
	body.WriteString(s.seal(body.Bytes()))
	draft := s.path() + ".new"
	err := os.WriteFile(draft, body.Bytes(), 0o600)
	if err == nil {
		err = os.Rename(draft, s.path())
	}
	if err != nil {
		return fmt.Errorf("writing a snapshot: %w", errors.Join(err, os.Remove(draft)))
	}
	return nil
}

// Read returns the state in the snapshot. The caller must still check that its
// head is an event of the log. With no snapshot the error wraps fs.ErrNotExist.
func (s Store) Read() (*projection.State, error) {
	file, err := os.ReadFile(s.path())
	if err != nil {
		return nil, err
	}
	end := len(file) - len(s.seal(nil))
	if end < 0 || string(file[end:]) != s.seal(file[:end]) {
		return nil, errors.New("it is damaged, or from another release or home")
	}
	state := projection.New()
	if err := gob.NewDecoder(bytes.NewReader(file[:end])).Decode(state); err != nil {
		return nil, err
	}
	return state, nil
}

// seal ties a body to the key, and to this release's idea of the state.
func (s Store) seal(body []byte) string {
	var shape strings.Builder
	describe(&shape, reflect.TypeFor[projection.State]())
	return string(s.Key.Digest(fmt.Appendf(nil, "snapshot %d %s %s", fold, shape.String(), s.Key.Digest(body))))
}

func describe(out *strings.Builder, t reflect.Type) {
	fmt.Fprintf(out, "%s(", t.Kind())
	switch t.Kind() {
	case reflect.Map:
		describe(out, t.Key())
		describe(out, t.Elem())
	case reflect.Pointer, reflect.Slice, reflect.Array:
		describe(out, t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				out.WriteString(field.Name)
				describe(out, field.Type)
			}
		}
	}
	out.WriteString(")")
}
