// Package creds reads and writes credentials files, and connects with them. One
// file holds all that a client needs to reach one authority as one principal.
package creds

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/agent-authority/authority/internal/base/textfile"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/protocol"
)

// The prefixes of the two kinds of address. There is none for plain TCP, where
// whoever held the port could answer "allow".
const (
	SchemeUnix = "unix://"
	SchemeTLS  = "tls://"
)

// maxFileBytes is far above a real file, which is about a kilobyte.
const maxFileBytes = 1 << 20

// File is the content of a credentials file.
type File struct {
	Name  protocol.Principal `json:"name"`
	Role  protocol.Role      `json:"role"`
	Realm protocol.Realm     `json:"realm"`
	// Addresses is one "unix:///path", or any number of "tls://host:port",
	// of which the earlier are preferred.
	Addresses []string `json:"addresses"`
	// Seed is the private nkey.
	Seed string `json:"seed"`
	// Key is Seed's public nkey, kept to spare each connection deriving it.
	// Write sets it, and it may be empty.
	Key string `json:"key,omitempty"`
	// Certificate holds, in PEM, the only certificates to trust.
	Certificate string `json:"certificate,omitempty"`
	// Fingerprint stands for Certificate: the SHA-256 of one, in hexadecimal.
	Fingerprint string `json:"fingerprint,omitempty"`
	// LifeMS is how long the key lasts unused, if use renews it.
	LifeMS int64 `json:"life_ms,omitempty"`
	// Joined says that the file is one of those that `authority join` left in the home.
	Joined bool `json:"-"`
}

// String describes f without its seed, so that printing a File leaks nothing.
func (f File) String() string {
	return fmt.Sprintf("%s (%s) at %s", f.Name, f.Role, strings.Join(f.Addresses, ", "))
}

// Socket returns the path of the Unix socket that f names, if it names one.
func (f File) Socket() (path string, ok bool) {
	if len(f.Addresses) != 1 || !strings.HasPrefix(f.Addresses[0], SchemeUnix) {
		return "", false
	}
	return f.Addresses[0][len(SchemeUnix):], true
}

// Read reads credentials from source, which is a file's path or its contents.
// No error quotes the contents.
func Read(source string) (File, error) {
	if IsPath(source) {
		return readFile(source)
	}
	f, err := parseContents(source)
	if err != nil {
		return File{}, fmt.Errorf("the value (not shown, as it may hold a key) names no file, and is not the whole contents of a credentials file: %w", err)
	}
	return f, nil
}

func readFile(path string) (File, error) {
	raw, err := readBounded(path)
	if err != nil {
		return File{}, fmt.Errorf("reading credentials: %w", err)
	}
	f, err := parse(raw)
	if err != nil {
		return File{}, fmt.Errorf("%s is not a usable credentials file: %w", path, err)
	}
	return f, nil
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileBytes+1))
}

func parse(raw []byte) (File, error) {
	if len(raw) > maxFileBytes {
		return File{}, errors.New("it is larger than 1 MiB")
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return File{}, err
	}
	if strings.TrimSpace(text) == "" {
		return File{}, errors.New("it is empty")
	}
	var f File
	if err := json.Unmarshal([]byte(text), &f); err != nil {
		return File{}, describe(text, err)
	}
	return f, f.check()
}

// describe rewords a JSON error, whose own text may quote a piece of the seed.
func describe(text string, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("%q has the wrong type", wrong.Field)
	}
	offset := 0
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = max(int(syntax.Offset)-1, 0)
	}
	line, column := textfile.Position(text, offset)
	return fmt.Errorf("line %d, column %d: want the plain JSON object that `authority creds add` writes, with no comment or trailing comma", line, column)
}

func (f File) check() error {
	const nameRule = `must be 1 to 64 letters, digits, "-" and "_"`
	if !protocol.ValidName(string(f.Name)) {
		return errors.New(`"name" ` + nameRule)
	}
	if !protocol.ValidName(string(f.Realm)) {
		return errors.New(`"realm" ` + nameRule)
	}
	switch f.Role {
	case protocol.RoleAgent, protocol.RoleOperator, protocol.RoleLink, protocol.RoleAuditor:
	default:
		return errors.New(`"role" must be agent, operator, link or auditor`)
	}
	if _, _, err := f.decodeKey(); err != nil {
		return err
	}
	return f.checkAddresses()
}

func (f File) checkAddresses() error {
	if path, ok := f.Socket(); ok {
		if !filepath.IsAbs(path) {
			return errors.New("the socket's address must be unix:// and an absolute path")
		}
		return nil
	}
	if len(f.Addresses) == 0 {
		return errors.New(`"addresses" is empty`)
	}
	for i, address := range f.Addresses {
		if !ValidTLSAddress(address) {
			return fmt.Errorf("address %d must be tls://HOST:PORT, or else unix:///PATH and the only one", i+1)
		}
	}
	_, err := f.pinned()
	return err
}

// ValidTLSAddress reports whether address has the form "tls://host:port".
func ValidTLSAddress(address string) bool {
	hostPort, ok := strings.CutPrefix(address, SchemeTLS)
	host, port, err := net.SplitHostPort(hostPort)
	if !ok || err != nil || host == "" || strings.ContainsAny(host, "/@,?# \t\r\n") {
		return false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number != 0
}

// Write makes the file, readable by its owner alone. If path exists it is left
// alone, and the error wraps fs.ErrExist.
func (f File) Write(path string) (err error) {
	if f.Key, err = PublicKey(f.Seed); err == nil {
		err = f.check()
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	data, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return wholefile.Create(path, append(data, '\n'))
}
