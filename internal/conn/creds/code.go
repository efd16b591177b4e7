package creds

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-authority/authority/protocol"
)

// A code is an invitation's credentials as one word: codePrefix, by which masking
// knows it, and then in lower-case base32, which no chat program reformats:
//
//	secret, the text's length, the certificate's SHA-256, "PERSON LIFE REALM HOST:PORT…", a check
const (
	codePrefix  = "authjoin1"
	secretBytes = 16
	headBytes   = secretBytes + 2 + sha256.Size
	checkBytes  = 4
)

// Secret is that of a code.
type Secret [secretBytes]byte

// NewSecret returns a new secret.
func NewSecret() (s Secret) {
	rand.Read(s[:])
	return s
}

// Key returns the private nkey that s stands for, and its public half.
func (s Secret) Key() (seed, public string, err error) {
	raw := sha256.Sum256(s[:])
	return KeyOf(raw[:])
}

// Invitation is what a code holds.
type Invitation struct {
	// File has the code's own key, and the life of the keys that it gives.
	File
	Person protocol.Principal
}

// Code writes an invitation whose key is that of s.
func (s Secret) Code(f Invitation) (string, error) {
	pinned, err := f.pinned()
	if err != nil {
		return "", err
	}
	pin, err := hex.DecodeString(pinned[0])
	text := strings.ReplaceAll(strings.Join(append([]string{string(f.Person), strconv.FormatInt(f.LifeMS, 10), string(f.Realm)}, f.Addresses...), " "), SchemeTLS, "")
	raw := slices.Concat(s[:], binary.BigEndian.AppendUint16(nil, uint16(len(text))), pin, []byte(text))
	check := sha256.Sum256(raw)
	return codePrefix + strings.ToLower(strings.TrimRight(base32.StdEncoding.EncodeToString(append(raw, check[:checkBytes]...)), "=")), err
}

// ReadCode finds a code in text that was pasted from anywhere, whatever stands around
// it and however it was broken into lines. No error quotes the text.
func ReadCode(pasted string) (Invitation, error) {
	letters := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(pasted), "")
	_, letters, found := strings.Cut(letters, codePrefix)
	if !found {
		return Invitation{}, errors.New("that is not a code to join with: one starts with " + codePrefix + ", and comes from a lead's `authority invite`")
	}
	// The padding gives the code's last letters a whole group, whatever follows them.
	letters = strings.ToUpper(regexp.MustCompile(`^[a-z2-7]*`).FindString(letters))
	raw, _ := base32.StdEncoding.DecodeString(letters + strings.Repeat("A", -len(letters)&7)) // all are of its alphabet
	raw = raw[:len(letters)*5/8]

	damaged := errors.New("the code is cut short or changed; copy all of it again")
	if len(raw) < headBytes {
		return Invitation{}, damaged
	}
	end := headBytes + int(binary.BigEndian.Uint16(raw[secretBytes:]))
	if len(raw) < end {
		return Invitation{}, damaged
	}
	words := strings.Fields(string(raw[headBytes:end]))
	if check := sha256.Sum256(raw[:end]); !bytes.HasPrefix(raw[end:], check[:checkBytes]) || len(words) < 4 ||
		!protocol.ValidName(words[0]) || !protocol.ValidName(words[2]) {
		return Invitation{}, damaged
	}
	f := File{Role: protocol.RoleInvitation, Realm: protocol.Realm(words[2]), Fingerprint: hex.EncodeToString(raw[secretBytes+2 : headBytes])}
	for _, address := range words[3:] {
		f.Addresses = append(f.Addresses, SchemeTLS+address)
	}
	var keyErr, lifeErr error
	f.Seed, f.Key, keyErr = Secret(raw[:secretBytes]).Key()
	f.LifeMS, lifeErr = strconv.ParseInt(words[1], 10, 64)
	f.Name = protocol.InvitationOf(f.Key)
	return Invitation{f, protocol.Principal(words[0])}, cmp.Or(keyErr, lifeErr, f.checkAddresses())
}
