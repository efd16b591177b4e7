package creds

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/nats-io/nkeys"
)

// NewKey returns a new private nkey and its public half.
func NewKey() (seed, public string, err error) {
	raw := make([]byte, ed25519.SeedSize)
	rand.Read(raw)
	return KeyOf(raw)
}

// KeyOf returns the private nkey that 32 secret bytes stand for, and its public half.
func KeyOf(raw []byte) (seed, public string, err error) {
	encoded, err := nkeys.EncodeSeed(nkeys.PrefixByteUser, raw)
	if err != nil {
		return "", "", fmt.Errorf("making a key: %w", err)
	}
	public, err = PublicKey(string(encoded))
	return string(encoded), public, err
}

// PublicKey derives the public nkey of a seed.
func PublicKey(seed string) (string, error) {
	_, public, err := File{Seed: seed}.privateKey()
	return public, err
}

// decodeKey checks and decodes Seed and Key; public is nil if Key is empty.
func (f File) decodeKey() (seed, public []byte, err error) {
	kind, seed, err := nkeys.DecodeSeed([]byte(f.Seed))
	if err != nil || kind != nkeys.PrefixByteUser || len(seed) != ed25519.SeedSize {
		return nil, nil, errors.New(`"seed" is missing or damaged`)
	}
	if f.Key == "" {
		return seed, nil, nil
	}
	public, err = nkeys.Decode(nkeys.PrefixByteUser, []byte(f.Key))
	if err != nil || len(public) != ed25519.PublicKeySize {
		return nil, nil, errors.New(`"key" is damaged`)
	}
	return seed, public, nil
}

// privateKey returns the signing key and the public nkey. An nkeys.KeyPair
// would derive the public key again for every signature.
func (f File) privateKey() (ed25519.PrivateKey, string, error) {
	seed, public, err := f.decodeKey()
	if err != nil {
		return nil, "", err
	}
	if public != nil {
		return append(seed[:ed25519.SeedSize:ed25519.SeedSize], public...), f.Key, nil
	}
	key := ed25519.NewKeyFromSeed(seed)
	encoded, err := nkeys.Encode(nkeys.PrefixByteUser, key[ed25519.SeedSize:])
	return key, string(encoded), err
}
