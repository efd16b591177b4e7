package notify

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"
)

// distinctive is the length from which a secret is not part of a word by chance.
const distinctive = 7

// Hide words err without secrets, and without the addresses that Go's own errors hold.
func Hide(err error, secrets ...string) string { return hide(withoutAddress(err), secrets) }

// hide takes secrets out of what a server or a library said. A short one goes
// only where it stands alone: cut out of other words, it would garble them, and
// be easy to guess from the gaps. A secret must precede any that it starts with.
func hide(text string, secrets []string) string {
	var patterns []string
	for _, secret := range secrets {
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(secret, "\ufffd"))
		switch {
		case secret == "":
			continue
		case len(secret) < distinctive:
			pattern = apart(secret[0]) + pattern + apart(secret[len(secret)-1])
		}
		patterns = append(patterns, pattern)
	}
	if patterns == nil {
		return text
	}
	return regexp.MustCompile(strings.Join(patterns, "|")).ReplaceAllLiteralString(text, Secret(text).String())
}

// apart returns the assertion that no letter or digit stands beside edge.
func apart(edge byte) string {
	if word, _ := regexp.Match(`\w`, []byte{edge}); word { // the pattern is valid
		return `\b`
	}
	return `\B`
}

// withoutAddress words an error without the addresses that Go's own errors hold.
func withoutAddress(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "looking up the host: " + lookup.Err
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op + ": " + withoutAddress(network.Err)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err.Error()
	}
	return err.Error()
}
