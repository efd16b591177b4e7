package judge

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"sync"

	"github.com/agent-authority/authority/config"
)

// revision goes up with each release whose code may answer some call otherwise.
const revision = 2

// Version names this judge: its code, then a digest of the catalogue, the presets
// and the named sets. Two judges of one version answer every call alike.
var Version = sync.OnceValue(func() string {
	texts := []string{config.Sets(), config.Window()}
	for _, preset := range config.Presets() {
		texts = append(texts, config.Rules(preset))
	}
	files, _ := fs.Glob(config.Programs, "programs/*.json") // the pattern is valid
	for _, file := range files {
		text, _ := fs.ReadFile(config.Programs, file) // it was just listed
		texts = append(texts, string(text))
	}
	sum := sha256.New()
	for _, text := range texts {
		sum.Write([]byte(text + "\x00"))
	}
	return fmt.Sprintf("%d-%.6x", revision, sum.Sum(nil))
})
