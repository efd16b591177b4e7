// Package restore rebuilds a log from an export. Check verifies the export,
// Export.Write stores it in any journal, and Export.Into does so for a home.
package restore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/internal/service/bus"
	"github.com/agent-authority/authority/internal/service/cluster"
	"github.com/agent-authority/authority/internal/service/keys"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/protocol"
)

// Target is the home to restore into.
type Target struct {
	Home     home.Dir
	Settings settings.Settings
	// MoveAside lets a log that is there be moved to a folder in the home.
	MoveAside bool
}

// Result describes a restored home.
type Result struct {
	// Events counts those of the export.
	Events   events.Seq       `json:"events"`
	Head     events.Head      `json:"head"`
	Key      events.PublicKey `json:"key"`
	Complete bool             `json:"complete"`
	// MovedTo is the folder that holds the earlier log.
	MovedTo string `json:"moved_to,omitempty"`
	// Wrote lists the policy files that were written from the log.
	Wrote    []string `json:"wrote,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Into makes the export the log of a home whose authority is not running. The
// store is built apart and moved into place, so a failure leaves the log that
// was there.
func (x *Export) Into(ctx context.Context, to Target) (Result, error) {
	dir, realm := to.Home, to.Settings.Realm
	if _, err := os.Lstat(cluster.File(dir)); err == nil {
		return Result{}, fmt.Errorf("%s is the home of a cluster's node. A log enters a new cluster, by `authority cluster init ... --restore FILE`", dir)
	}
	if x.Realm != "" && x.Realm != realm {
		return Result{}, fmt.Errorf("the export is of the realm %q, and this home of %q; write \"realm: %s\" in %s", x.Realm, realm, x.Realm, dir.Settings())
	}
	if err := dir.Make(); err != nil {
		return Result{}, err
	}
	lock, err := journal.Lock(dir)
	if errors.Is(err, journal.ErrLocked) {
		return Result{}, fmt.Errorf("%w; stop it first with `authority stop`", err)
	} else if err != nil {
		return Result{}, err
	}
	defer lock.Close()
	if err := x.checkRoom(lock, to); err != nil {
		return Result{}, err
	}
	k, err := keys.Ensure(dir, realm)
	if err != nil {
		return Result{}, err
	}

	// The lock is held, so a folder of this name is what a crash left.
	stage := home.Dir(dir.Path("restoring"))
	if err := os.RemoveAll(string(stage)); err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(string(stage))
	result := Result{Events: x.Events, Key: events.PublicKeyOf(k.Signing), Complete: x.complete}
	if result.Head, err = x.build(ctx, stage, realm, k); err != nil {
		return Result{}, err
	}
	// The policy goes first: the log must never be served without it.
	if result.Wrote, result.Warnings, err = x.writePolicy(to, k.Secret); err == nil {
		result.MovedTo, err = swap(dir, stage)
	}
	if err != nil {
		for _, path := range result.Wrote {
			err = errors.Join(err, os.Remove(path))
		}
		return Result{}, err
	}
	return result, nil
}

var errOccupied = errors.New("occupied")

// checkRoom refuses a home whose store may hold an event, unless that is to be
// moved aside. A note of the head without a store is no loss.
func (x *Export) checkRoom(lock *journal.StoreLock, to Target) error {
	_, err := lock.Salvage(func(e events.Verified) error {
		if !to.MoveAside || x.complete && e.Seq > x.Head.Seq {
			return errOccupied
		}
		return nil
	})
	damage, damaged := errors.AsType[*journal.DamageError](err)
	entries, _ := os.ReadDir(to.Home.Store()) // Salvage has met any error
	switch occupied := errors.Is(err, errOccupied); {
	case !to.MoveAside && (occupied || damaged && len(entries) > 0):
		return fmt.Errorf("the log in %s is not empty. Restore into another AUTHORITY_HOME, or add --move-aside, "+
			"which moves store/ and log.head to a folder in the home and deletes nothing", to.Home)
	case occupied || damaged && x.complete && damage.Known > x.Head.Seq:
		return fmt.Errorf("this home's log went on after the export's last event, %d, so the export is not --complete", x.Head.Seq)
	case damaged:
		return nil
	}
	return err
}

// build writes the store, and the note of its head, as a home called stage.
func (x *Export) build(ctx context.Context, stage home.Dir, realm protocol.Realm, k *keys.Keys) (events.Head, error) {
	if err := stage.Make(); err != nil {
		return events.Head{}, err
	}
	b, err := bus.Start(bus.Options{Home: stage, Realm: realm, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return events.Head{}, err
	}
	defer b.Close()
	j, err := journal.Open(ctx, b.Log(), stage, realm)
	if err != nil {
		return events.Head{}, err
	}
	head, err := x.Write(ctx, j, realm, k.Signing, time.Now())
	return head, errors.Join(err, j.Close())
}

// swap moves dir's log, if it has one, to a new folder, and stage's into its
// place. The old note of the head goes only after the new store has come, so a
// crash in between leaves a home that refuses to start and not one that looks new.
func swap(dir, stage home.Dir) (movedTo string, err error) {
	movedTo, err = os.MkdirTemp(string(dir), "old-log-"+time.Now().Format("20060102")+"-")
	if err != nil {
		return "", err
	}
	aside := home.Dir(movedTo)
	var done [][2]string
	for _, move := range [][2]string{
		{dir.Store(), aside.Store()}, {stage.Store(), dir.Store()}, {dir.Head(), aside.Head()}, {stage.Head(), dir.Head()},
	} {
		if err = os.Rename(move[0], move[1]); err == nil {
			done = append([][2]string{move}, done...)
		} else if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		for _, move := range done {
			err = errors.Join(err, os.Rename(move[1], move[0]))
		}
	}
	if os.Remove(movedTo) == nil { // only if nothing was moved there
		movedTo = ""
	}
	return movedTo, errors.Join(err, wholefile.SyncFolder(string(dir)))
}
