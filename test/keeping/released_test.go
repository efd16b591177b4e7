package keeping

import (
	"archive/zip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agent-authority/authority/test/testbed"
)

// The first release left this home: its store, snapshot, settings and made-up keys.
const (
	releasedHome = "../../testdata/logs/v1-home.zip"
	releasedKey  = "e7bdbe1c742ad4ea53f2d04ede8d135f9af18548b4849835fbc077619910d018"
	releasedHead = "16:3e273d691f88114c6f6b2e365d47d68cca6313cee70b72c0bf0e7a14ce3f683e"
)

func TestTheReleasedHomeOpensWholeAndCanBeSealedAndErased(t *testing.T) {
	t.Parallel()
	s := siteOn(testbed.New(t))
	files, err := zip.OpenReader(releasedHome)
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	err = errors.Join(os.CopyFS(string(s.Home), files), filepath.WalkDir(string(s.Home), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chmod(path, 0o700))
	}))
	if err != nil {
		t.Fatal(err)
	}
	whole := func() {
		s.Run("audit", "verify", "--key", releasedKey, "--head", releasedHead)
		wantText(t, s.Run("explain", "GV7SF11M"), "make all", `bash "make *" for project /home/dev/app`)
	}
	whole()
	s.Up()
	whole()
	before := s.Lines()
	s.Seal()
	if whole(); !slices.Equal(s.Lines()[:len(before)], before) {
		t.Error("sealing changed the log")
	}
	wantText(t, s.Run("grants"), "make *")
	wantText(t, s.Run("creds", "list"), "revoked")
	s.Run("audit", "erase", "JHT955TD", "--yes")
	s.wantNoTrace("curl example.com")
	whole()
}
