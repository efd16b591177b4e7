package events

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/agent-authority/authority/protocol"
)

// awkward strings look like the seams of a line, or need escapes.
var awkward = []string{"plain", `,"data":`, `,"hash":"`, `"}`, "two\nlines\r", "\x00\x1b", "<&>\u2028", "é🙂", `\`}

// fill sets every field of v, however deep, to something that is not zero.
func fill(v reflect.Value, random *rand.Rand) {
	text := awkward[random.IntN(len(awkward))]
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Unix(random.Int64N(1<<32), random.Int64N(1e9)).UTC()
		return
	case *json.RawMessage:
		*p = json.RawMessage(`{"data":[1e400,"\n"],"hash":"<>"}`)
		return
	case *protocol.Action:
		*p = protocol.Action(1 + random.IntN(2))
		return
	case *protocol.Shell:
		*p = protocol.Zsh
		return
	case *SessionRef:
		*p = SessionRef{"someone", protocol.SessionID("a/" + text)}
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(text)
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1 + random.Int64N(100))
	case v.CanUint():
		v.SetUint(1 + random.Uint64N(100))
	case v.CanFloat():
		v.SetFloat(random.Float64())
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				fill(value, random)
			}
		}
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, random)
		fill(value, random)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case kind == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), random)
		}
	}
}

func TestEveryFieldOfEveryTypeComesBack(t *testing.T) {
	t.Parallel()
	for name, kind := range vocabulary {
		zero, err := kind.decode([]byte("{}"))
		if err != nil || zero.Type() != name {
			t.Fatalf("%s decodes as %T: %v", name, zero, err)
		}
		random, head := rand.New(rand.NewPCG(1, 2)), Head{Seq: 1} // a log.start that comes first must be signed
		for round := range 20 {
			draft := Draft{Data: zero}
			if round > 0 {
				data := reflect.New(reflect.TypeOf(zero)).Elem()
				fill(data, random)
				fill(reflect.ValueOf(&draft.Subject).Elem(), random)
				draft.Data = data.Interface().(Data)
			}
			sealed, err := Seal(head, "id", time.Unix(int64(round), 123456789), draft)
			if err != nil || !json.Valid(sealed.Line) || bytes.ContainsAny(sealed.Line, "\x00\r\n") {
				t.Fatalf("%s is not one line of JSON: %v\n%s", name, err, sealed.Line)
			}
			if got, err := Verify(head, sealed.Line); err != nil || !reflect.DeepEqual(got, sealed) {
				t.Fatalf("%s: %v\n got %+v\nwant %+v", name, err, got.Data, sealed.Data)
			}
			head = sealed.Head()
		}
	}
}

func TestOnlyHarmlessTypesMayBeSkipped(t *testing.T) {
	t.Parallel()
	for _, name := range []Type{TypeGrantRevoked, TypePrincipalRevoked, TypeYoloDisarmed, TypeSessionClosed, TypePolicyLoaded, TypePolicyTrusted, TypeLogRestored, TypeDecisionMade} {
		if kind := vocabulary[name]; kind.ignorable || kind.erasable && name != TypeDecisionMade {
			t.Errorf("a writer that skipped %s, or lacked its data, would keep a right that has ended", name)
		}
	}
	if e, err := Seal(Head{}, "id", time.Unix(0, 0), Draft{Data: NotifyHandled{}}); err != nil || !bytes.Contains(e.Line, []byte(`"ignorable":true`)) {
		t.Errorf("%s, %v", e.Line, err)
	}
}

func TestSessionRefs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		ref         SessionRef
		text, short string
	}{
		{SessionRef{}, "", ""},
		{SessionRef{protocol.LocalAgent, "s1"}, "local/s1", "s1"},
		{SessionRef{protocol.LocalAgent, "ci/s1"}, "local/ci/s1", "local/ci/s1"},
		{SessionRef{"ci", "s1"}, "ci/s1", "ci/s1"},
	} {
		var back SessionRef
		if err := back.UnmarshalText([]byte(c.text)); err != nil || back != c.ref || c.ref.String() != c.text || string(c.ref.Short()) != c.short {
			t.Errorf("%#v is %q, or %q, and comes back as %#v", c.ref, c.ref, c.ref.Short(), back)
		}
	}
}
