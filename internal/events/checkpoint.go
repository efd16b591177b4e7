package events

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/agent-authority/authority/protocol"
)

// ErrBadSignature says that a checkpoint does not vouch for the log before it.
var ErrBadSignature = errors.New("the checkpoint's signature does not match")

// PublicKey is an Ed25519 public key in hexadecimal.
type PublicKey string

// PublicKeyOf returns the public half of key.
func PublicKeyOf(key ed25519.PrivateKey) PublicKey {
	return PublicKey(hex.EncodeToString(key[ed25519.SeedSize:]))
}

// CheckpointCause says why a checkpoint was written.
type CheckpointCause string

// The causes of a checkpoint.
const (
	AtStart    CheckpointCause = "start"
	AtStop     CheckpointCause = "stop"
	AtInterval CheckpointCause = "interval"
	AtExport   CheckpointCause = "export"
)

// Checkpoint is the authority's signature on the head of the log before it.
type Checkpoint struct {
	Realm     protocol.Realm  `json:"realm"`
	Seq       Seq             `json:"seq"`
	Hash      Hash            `json:"hash"`
	Cause     CheckpointCause `json:"cause"`
	Key       PublicKey       `json:"key"`
	Signature string          `json:"signature"`
}

// Sign returns the checkpoint that follows head.
func Sign(key ed25519.PrivateKey, realm protocol.Realm, head Head, cause CheckpointCause) Checkpoint {
	c := Checkpoint{Realm: realm, Seq: head.Seq, Hash: head.Hash, Cause: cause, Key: PublicKeyOf(key)}
	c.Signature = hex.EncodeToString(ed25519.Sign(key, c.statement()))
	return c
}

// Check reports whether c is its key's signature on head. Whether that key is
// the right one is the caller's question.
func (c Checkpoint) Check(head Head) error {
	key, keyErr := hex.DecodeString(string(c.Key))
	signature, signatureErr := hex.DecodeString(c.Signature)
	if keyErr != nil || signatureErr != nil || len(key) != ed25519.PublicKeySize ||
		c.Seq != head.Seq || c.Hash != head.Hash || !ed25519.Verify(key, c.statement(), signature) {
		return ErrBadSignature
	}
	return nil
}

func (c Checkpoint) statement() []byte {
	return fmt.Appendf(nil, "authority checkpoint v1\n%s\n%d\n%s\n%s\n", c.Realm, c.Seq, c.Hash, c.Cause)
}
