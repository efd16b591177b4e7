package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/ui/web/signin"
	"github.com/agent-authority/authority/protocol"
)

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	body, ok := decode[struct{ Token string }](w, r)
	if !ok {
		return
	}
	secrets, err := s.book.Redeem(body.Token)
	if err != nil {
		refuse(w, http.StatusUnauthorized, err.Error())
		return
	}
	// The browser's earlier sign-in ends, or an older tab's stream would outlast its sign-out.
	_ = s.endSignIn(r) // the browser is about to forget its secrets
	s.setCookie(w, r, secrets.Cookie, int(signin.Life.Seconds()))
	reply(w, map[string]string{"key": secrets.Key}, nil)
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	body, ok := decode[struct{ Everywhere bool }](w, r)
	if !ok {
		return
	}
	s.setCookie(w, r, "", -1)
	var err error
	if body.Everywhere {
		err = s.book.EndAll()
	} else {
		err = s.endSignIn(r)
	}
	if err != nil { // the page is about to forget all that it shows
		s.config.Errors.Print("warning: ", err)
	}
	reply(w, protocol.Done{}, err)
}

func (s *Server) endSignIn(r *http.Request) (err error) {
	for _, cookie := range r.CookiesNamed(s.cookieName()) {
		err = errors.Join(err, s.book.End(cookie.Value))
	}
	return err
}

// setCookie goes by the Origin, which has been checked: behind a proxy the
// connection does not show whether the browser's is secure.
func (s *Server) setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: s.cookieName(), Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}

// invitation is a sign-in link for another device.
type invitation struct {
	URL     string `json:"url"`
	Code    QRCode `json:"code"`
	Minutes int    `json:"minutes"`
}

func (s *Server) invite(w http.ResponseWriter, _ *http.Request) {
	link := s.Invite()
	code, err := NewQRCode(link)
	reply(w, invitation{link, code, int(signin.LinkLife.Minutes())}, err)
}

// Invite returns a new sign-in link.
func (s *Server) Invite() string { return signInLink(s.URL(), s.book.Invite()) }

// signInLink puts the token in the fragment, which a browser sends to nobody: no
// proxy logs it, and no link preview spends it.
func signInLink(origin, token string) string { return origin + "/sign-in#" + token }

// InviteToRunning returns a new sign-in link for each inbox that runs in a home with
// the same credentials as service, and the principal that those are.
func InviteToRunning(ctx context.Context, service *admin.Client, dir home.Dir) (links []string, you protocol.Principal, err error) {
	status, err := service.Status(ctx)
	if err != nil {
		return nil, "", err
	}
	for _, inbox := range signin.Running(dir) {
		if inbox.Rights != rightsOf(status) {
			continue
		}
		token, err := inbox.Invite(time.Now())
		if err != nil {
			return nil, "", fmt.Errorf("making a link for %s: %w", inbox.URL, err)
		}
		links = append(links, signInLink(inbox.URL, token))
	}
	if links == nil {
		return nil, "", fmt.Errorf("no inbox runs in %s as %s; start one with `authority web`", dir, status.You.Name)
	}
	return links, status.You.Name, nil
}

func rightsOf(status admin.Status) string {
	return fmt.Sprintf("%s %s in %s, added %s", status.You.Role, status.You.Name, status.Realm, status.You.AddedAt.UTC().Format(time.RFC3339Nano))
}
