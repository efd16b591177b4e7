package verify

import (
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/agent-authority/authority/internal/events"
)

// Pins are what an auditor noted earlier, somewhere out of the authority's
// reach. Without them, a log that was written afresh is whole too.
type Pins struct {
	// Key, if set, must have signed the log's last checkpoint, which vouches for
	// every event before it.
	Key events.PublicKey
	// Head, unless its Seq is 0, must be an event of the log.
	Head events.Head
}

// ParsePins reads a key and a head as `authority status` prints them. Either
// may be nil.
func ParsePins(key, head *string) (pins Pins, err error) {
	if key != nil {
		raw, err := hex.DecodeString(strings.TrimSpace(*key))
		if err != nil || len(raw) != ed25519.PublicKeySize {
			return pins, fmt.Errorf("--key: want the 64 hexadecimal digits of the signing key that `authority status` prints, not %.80q", *key)
		}
		pins.Key = events.PublicKey(hex.EncodeToString(raw))
	}
	if head != nil {
		number, hash, _ := strings.Cut(strings.ToLower(strings.TrimSpace(*head)), ":")
		seq, err := strconv.ParseUint(number, 10, 64)
		if err != nil || seq == 0 || pins.Head.Hash.UnmarshalText([]byte(hash)) != nil {
			return pins, fmt.Errorf("--head: want SEQ:HASH as `authority status` prints it, not %.100q", *head)
		}
		pins.Head.Seq = events.Seq(seq)
	}
	return pins, nil
}

// FormatHead writes a head as ParsePins reads it.
func FormatHead(head events.Head) string { return fmt.Sprintf("%d:%s", head.Seq, head.Hash) }
