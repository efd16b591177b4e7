package creds

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/agent-authority/authority/internal/conn/home"
)

// ErrWrongCertificate says that whatever answered is not the file's authority.
var ErrWrongCertificate = errors.New("the server's certificate is not the one in the credentials file")

// Connect opens a connection as f's principal, waiting up to timeout for the
// server's greeting. A refused key gives an error that wraps
// nats.ErrAuthorization.
//
// The connection reconnects for ever, unless its key is refused twice running.
// Meanwhile publishing fails: a request sent late could outlive its asker.
func (f File) Connect(timeout time.Duration, extra ...nats.Option) (*nats.Conn, error) {
	key, public, err := f.privateKey()
	if err != nil {
		return nil, err
	}
	opts := nats.GetDefaultOptions()
	opts.Timeout = timeout
	opts.Nkey = public
	opts.SignatureCB = func(nonce []byte) ([]byte, error) { return ed25519.Sign(key, nonce), nil }
	opts.InboxPrefix = f.Realm.Inbox(f.Name)
	opts.IgnoreDiscoveredServers = true
	opts.NoRandomize = true
	opts.SkipHostLookup = true // the dialer's own lookup has a time-out
	opts.MaxReconnect = -1
	opts.ReconnectWait = 100 * time.Millisecond
	opts.ReconnectJitter = 100 * time.Millisecond
	opts.ReconnectJitterTLS = 150 * time.Millisecond
	opts.ReconnectBufSize = -1
	opts.PingInterval = time.Second
	opts.MaxPingsOut = 3
	opts.FlusherTimeout = 10 * time.Second
	opts.AsyncErrorCB = func(*nats.Conn, *nats.Subscription, error) {}
	if err := f.route(&opts); err != nil {
		return nil, err
	}
	for _, option := range extra {
		if err := option(&opts); err != nil {
			return nil, err
		}
	}
	nc, err := opts.Connect()
	if err != nil {
		return nil, fmt.Errorf("connecting as %s: %w", f, err)
	}
	return nc, nil
}

// route tells opts how to reach the authority, and nobody else.
func (f File) route(opts *nats.Options) error {
	if path, ok := f.Socket(); ok {
		opts.Url = "nats://socket" // never dialled
		opts.CustomDialer = socketDialer(path)
		// A socket closes with its server, so silence means one that is only slow.
		opts.PingInterval = time.Hour
		return nil
	}
	if err := f.checkAddresses(); err != nil {
		return err
	}
	opts.Servers = f.Addresses
	race := &racer{usedAt: map[string]time.Time{}, timeout: opts.Timeout}
	for _, address := range f.Addresses {
		race.addresses = append(race.addresses, strings.TrimPrefix(address, SchemeTLS))
	}
	opts.CustomDialer = race
	opts.Secure = true
	opts.TLSConfig = &tls.Config{
		MinVersion: tls.VersionTLS13,
		// The pin replaces the check of names and issuers, so the authority may
		// be reached by any name. The handshake still proves the private key.
		InsecureSkipVerify: true,
		VerifyConnection:   f.verifyPin,
	}
	return nil
}

func (f File) verifyPin(state tls.ConnectionState) error {
	pinned, err := f.pinned()
	if err != nil {
		return err
	}
	if len(state.PeerCertificates) == 0 || !slices.Contains(pinned, fingerprint(state.PeerCertificates[0].Raw)) {
		return ErrWrongCertificate
	}
	return nil
}

func fingerprint(der []byte) string { return fmt.Sprintf("%x", sha256.Sum256(der)) }

// pinned returns the fingerprints of the certificates to trust.
func (f File) pinned() ([]string, error) {
	var pinned []string
	if f.Fingerprint != "" {
		pinned = append(pinned, f.Fingerprint)
	}
	for block, rest := pem.Decode([]byte(f.Certificate)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			pinned = append(pinned, fingerprint(block.Bytes))
		}
	}
	if len(pinned) == 0 {
		return nil, errors.New(`a tls:// address needs the authority's "certificate", in PEM`)
	}
	return pinned, nil
}

type socketDialer string

func (path socketDialer) Dial(_, _ string) (net.Conn, error) { return home.DialSocket(string(path)) }
