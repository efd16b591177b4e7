package signin_test

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/ui/web/signin"
)

func inHome(t *testing.T) signin.File {
	return signin.File{Home: home.Dir(filepath.Join(t.TempDir(), "new")), Name: "sign-ins.json", Rights: "operator"}
}

func redeem(t *testing.T, b *signin.Book) signin.Secrets {
	t.Helper()
	secrets, err := b.Redeem(b.Invite())
	if err != nil {
		t.Fatal(err)
	}
	return secrets
}

func TestLinksAndSignInsExpire(t *testing.T) {
	now := time.Now()
	b := signin.Open(inHome(t), func() time.Time { return now })
	secrets, late := redeem(t, b), b.Invite()

	now = now.Add(signin.LinkLife)
	if _, err := b.Redeem(late); !errors.Is(err, signin.ErrSpent) || !b.Admits(secrets) {
		t.Errorf("once the link's time is up: got %v and the sign-in %v", err, b.Admits(secrets))
	}
	if now = now.Add(signin.Life); b.Admits(secrets) {
		t.Error("the sign-in outlived its time")
	}
}

func TestSecretsOfTwoSignInsDoNotMix(t *testing.T) {
	b := signin.Open(inHome(t), time.Now)
	one, other := redeem(t, b), redeem(t, b)
	if b.Admits(signin.Secrets{Cookie: one.Cookie, Key: other.Key}) {
		t.Error("one's cookie passed with the other's key")
	}
}

func TestTheFileHoldsNoSecretAndADamagedOneSignsNobodyIn(t *testing.T) {
	file := inHome(t)
	secrets := redeem(t, signin.Open(file, time.Now))
	raw, err := os.ReadFile(file.Home.Path(file.Name))
	if err != nil || strings.Contains(string(raw), secrets.Cookie) || strings.Contains(string(raw), secrets.Key) {
		t.Fatalf("got %s, %v", raw, err)
	}
	if !signin.Open(file, time.Now).Admits(secrets) {
		t.Error("the sign-in was not kept")
	}
	for _, text := range []string{"", string(raw[:len(raw)/2]), `{"rights":"operator","sign_ins":[{"expires":"2999-01-01T00:00:00Z"}]}`} {
		if err := os.WriteFile(file.Home.Path(file.Name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if b := signin.Open(file, time.Now); b.Admits(secrets) || b.Admits(signin.Secrets{}) {
			t.Errorf("%q signs somebody in", text)
		}
	}
}

func TestASignInFromBeforeRoundsHoldsUntilAnyInboxEndsAll(t *testing.T) {
	file, sum := inHome(t), sha256.Sum256([]byte("secret"))
	text := fmt.Sprintf(`{"rights":"operator","sign_ins":[{"cookie":%[1]q,"key":%[1]q,"expires":"2999-01-01T00:00:00Z"}]}`, base64.StdEncoding.EncodeToString(sum[:]))
	if err := errors.Join(file.Home.Make(), os.WriteFile(file.Home.Path(file.Name), []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	secrets := signin.Secrets{Cookie: "secret", Key: "secret"}
	if !signin.Open(file, time.Now).Admits(secrets) {
		t.Error("it was not kept")
	}
	if err := signin.Open(signin.File{Home: file.Home}, time.Now).EndAll(); err != nil || signin.Open(file, time.Now).Admits(secrets) {
		t.Errorf("it outlasted the sign-out: %v", err)
	}
}
