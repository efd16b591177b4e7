package creds

import (
	"bytes"
	"crypto/ed25519"
	"math/rand/v2"
	"testing"
)

func TestSignGivesTheStandardLibrarysSignature(t *testing.T) {
	t.Parallel()
	random := rand.NewChaCha8([32]byte{})
	for length := range 300 {
		raw := make([]byte, ed25519.SeedSize+length)
		_, _ = random.Read(raw)
		key, message := ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize]), raw[ed25519.SeedSize:]
		if got, want := sign(key, message), ed25519.Sign(key, message); !bytes.Equal(got, want) {
			t.Fatalf("seed and message %x: got %x, want %x", raw, got, want)
		}
	}
}
