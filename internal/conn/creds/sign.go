package creds

import (
	"crypto/ed25519"
	"crypto/sha512"
	"slices"

	"filippo.io/edwards25519"
)

// sign returns the very bytes that ed25519.Sign does (RFC 8032, section 5.1.6). That
// first fills a table to make later signatures quick, which took a fifth of a hook's
// processor time, and a hook signs once. ScalarMult needs none, and takes constant time too.
func sign(key ed25519.PrivateKey, message []byte) []byte {
	secret := sha512.Sum512(key.Seed())
	s, _ := edwards25519.NewScalar().SetBytesWithClamping(secret[:32]) // fails only for another length
	r := hashToScalar(secret[32:], message)
	point := new(edwards25519.Point).ScalarMult(r, edwards25519.NewGeneratorPoint()).Bytes()
	k := hashToScalar(point, key[ed25519.SeedSize:], message)
	return append(point, edwards25519.NewScalar().MultiplyAdd(k, s, r).Bytes()...)
}

func hashToScalar(parts ...[]byte) *edwards25519.Scalar {
	sum := sha512.Sum512(slices.Concat(parts...))
	scalar, _ := edwards25519.NewScalar().SetUniformBytes(sum[:]) // fails only for another length
	return scalar
}
