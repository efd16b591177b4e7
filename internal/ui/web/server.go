// Package web serves the inbox, the sessions and the timeline as one page. It is
// a client of the bus, and whoever signs in has the rights of its credentials.
package web

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/ui/web/live"
	"github.com/agent-authority/authority/internal/ui/web/signin"
	"github.com/agent-authority/authority/internal/ui/web/timeline"
	"github.com/agent-authority/authority/protocol"
)

// Config is what a Server needs. The two connections have the same credentials.
type Config struct {
	Address
	Service *admin.Client
	Answers *client.Client
	// Home keeps the sign-ins through a restart, and holds the checkpoints.
	Home home.Dir
	// Errors takes what goes wrong that no page can show, such as a TLS handshake.
	Errors *log.Logger
}

// Server is the web inbox.
type Server struct {
	config   Config
	endpoint endpoint
	you      admin.Principal
	book     *signin.Book
	timeline *timeline.Timeline
	board    *live.Board
}

// Listen checks the credentials and takes the address. Serve must follow.
func Listen(ctx context.Context, config Config) (*Server, error) {
	status, err := config.Service.Status(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, you: status.You}
	if s.you.Role != protocol.RoleOperator && s.you.Role != protocol.RoleAuditor {
		return nil, fmt.Errorf("the web inbox needs an operator's or an auditor's credentials, and %s has the role %s; "+
			"name other credentials in AUTHORITY_OPERATOR_CREDS", s.you.Name, s.you.Role)
	}
	if s.endpoint, err = config.open(); err != nil {
		return nil, err
	}
	kept := signin.File{Home: config.Home, Rights: rightsOf(status)}
	if !s.endpoint.byChance {
		kept.Name = "web-sign-ins-" + s.endpoint.port + ".json"
	}
	s.book, s.timeline = signin.Open(kept, time.Now), timeline.New(config.Service, s.you)
	s.board = live.New(config.Service, config.Answers, s.timeline, s.you)
	return s, nil
}

// You returns the principal as whom the page acts.
func (s *Server) You() admin.Principal { return s.you }

// URL returns the page's address, which holds no credential.
func (s *Server) URL() string { return s.endpoint.origins[0] }

// Announce lets InviteToRunning find the server, until withdraw is called.
func (s *Server) Announce() (withdraw func(), err error) { return s.book.Announce(s.URL()) }

// Serve serves until ctx ends, or the authority refuses the credentials.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	server := &http.Server{
		Handler: s.checked(s.routes()), TLSConfig: s.endpoint.tls, ErrorLog: s.config.Errors,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
	var parts sync.WaitGroup
	var refused, broken error
	parts.Go(func() { s.timeline.Run(ctx) })
	parts.Go(func() {
		defer stop()
		refused = s.board.Run(ctx)
	})
	parts.Go(func() {
		defer stop()
		if s.endpoint.tls != nil {
			broken = server.ServeTLS(s.endpoint.listener, "", "")
		} else {
			broken = server.Serve(s.endpoint.listener)
		}
	})
	<-ctx.Done()
	_ = server.Close() // a page tries again by itself
	parts.Wait()
	if errors.Is(broken, http.ErrServerClosed) {
		return refused
	}
	return broken
}
