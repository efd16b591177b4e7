package keys

import (
	"crypto/ed25519"
	"os"
	"path/filepath"

	"github.com/agent-authority/authority/internal/home"
)

// ReadSigning returns the key that signs dir's checkpoints. Unlike Ensure it
// makes nothing: if there is none, the error wraps fs.ErrNotExist.
func ReadSigning(dir home.Dir) (ed25519.PrivateKey, error) {
	path := filepath.Join(dir.Keys(), "signing.key")
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	seed, err := new(Keys).secret(path, "AUTHORITY SIGNING KEY")
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed[:]), nil
}
