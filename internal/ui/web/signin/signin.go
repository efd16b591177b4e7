// Package signin keeps track of which browsers may use the web inbox. It holds
// only digests of their secrets.
package signin

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/conn/home"
)

const (
	// LinkLife is how long a link may be used: time enough to fetch a phone.
	LinkLife = 10 * time.Minute
	// Life is how long a sign-in lasts unless it is ended.
	Life = 30 * 24 * time.Hour

	// Past these numbers the oldest goes. Nobody has so many devices.
	maxLinks   = 16
	maxSignIns = 64
)

// ErrSpent is the error of a token that signs nobody in.
var ErrSpent = errors.New("this sign-in link has been used, or has expired")

// Secrets is what a signed-in browser holds. A cookie alone would not do: a
// browser sends it to every port of a host, an agent's development server
// included. The page keeps Key where only its own origin can read it.
type Secrets struct{ Cookie, Key string }

type digest []byte

func digestOf(secret string) digest {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func (d digest) equal(other digest) bool { return subtle.ConstantTimeCompare(d, other) == 1 }

// term is how long a link or a sign-in holds.
type term struct {
	Expires time.Time `json:"expires"`
	Round   string    `json:"round,omitempty"`
}

func (t term) holds(now time.Time, round string) bool {
	return now.Before(t.Expires) && t.Round == round
}

type link struct {
	Token digest `json:"token"`
	term
}

func newLink(dir home.Dir, now time.Time) (token string, _ link) {
	token = rand.Text()
	return token, link{digestOf(token), term{now.Add(LinkLife), roundOf(dir)}}
}

// signIn is one browser's right to the page.
type signIn struct {
	Cookie digest `json:"cookie"`
	Key    digest `json:"key"`
	term
}

// Book holds the links and the sign-ins. It is safe for concurrent use.
type Book struct {
	file File
	now  func() time.Time

	mu      sync.Mutex
	links   []link
	signIns []signIn
	// posted has the links that other processes make.
	posted io.Reader
}

// Open returns a book with the sign-ins that file has kept.
func Open(file File, now func() time.Time) *Book {
	return &Book{file: file, now: now, signIns: file.load(), posted: strings.NewReader("")}
}

// Invite returns the token of a new link.
func (b *Book) Invite() string {
	token, l := newLink(b.file.Home, b.now())
	b.mu.Lock()
	defer b.mu.Unlock()
	b.keep(l)
	return token
}

func (b *Book) keep(l link) { b.links = append(b.links[max(0, len(b.links)+1-maxLinks):], l) }

// Redeem spends a link's token on a sign-in.
func (b *Book) Redeem(token string) (Secrets, error) {
	given, now, round := digestOf(token), b.now(), roundOf(b.file.Home)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.collect()
	at := slices.IndexFunc(b.links, func(l link) bool { return l.Token.equal(given) && l.holds(now, round) })
	if at < 0 {
		return Secrets{}, ErrSpent
	}
	b.links = slices.Delete(b.links, at, at+1)

	secrets := Secrets{Cookie: rand.Text(), Key: rand.Text()}
	b.signIns = slices.DeleteFunc(b.signIns, func(s signIn) bool { return !s.holds(now, round) })
	b.signIns = append(b.signIns[max(0, len(b.signIns)+1-maxSignIns):], signIn{digestOf(secrets.Cookie), digestOf(secrets.Key), term{now.Add(Life), round}})
	_ = b.file.save(b.signIns) // unsaved, it still lasts until a restart
	return secrets, nil
}

// Admits reports whether one sign-in has both secrets.
func (b *Book) Admits(secrets Secrets) bool {
	s, found := b.byCookie(secrets.Cookie)
	return found && s.Key.equal(digestOf(secrets.Key))
}

// Knows reports whether a cookie is that of a sign-in. That alone permits nothing.
func (b *Book) Knows(cookie string) bool {
	_, found := b.byCookie(cookie)
	return found
}

func (b *Book) byCookie(cookie string) (_ signIn, found bool) {
	given, now, round := digestOf(cookie), b.now(), roundOf(b.file.Home)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.signIns {
		if s.Cookie.equal(given) && s.holds(now, round) {
			return s, true
		}
	}
	return signIn{}, false
}

// End ends the sign-in that has a cookie. After an error it would come back with a restart.
func (b *Book) End(cookie string) error {
	given := digestOf(cookie)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.signIns = slices.DeleteFunc(b.signIns, func(s signIn) bool { return s.Cookie.equal(given) })
	return b.file.save(b.signIns)
}

// EndAll ends every sign-in and every unused link of every inbox in the home,
// running or not. This book's end even if the home cannot be written.
func (b *Book) EndAll() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.collect()
	b.links, b.signIns = nil, nil
	return cmp.Or(b.file.save(nil), nextRound(b.file.Home))
}
