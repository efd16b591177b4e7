// Package team makes a machine a member of a team, and ends that. A home has joined
// exactly while home.Dir.Team is there, and that folder comes and goes in one step.
package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/protocol"
)

var errSpent = errors.New("the code has been used, or has expired or been revoked. Ask a lead for a new one, and tell them if it was not you who used it")

// Join makes a person's two keys, has the invitation register them, and returns the
// person's operator. However it fails, it may be called again with the same invitation.
func Join(ctx context.Context, dir home.Dir, invitation creds.Invitation) (admin.Principal, error) {
	lock, err := takeTurn(ctx, dir)
	if err != nil {
		return admin.Principal{}, err
	}
	defer lock.Close()
	if err := checkNoMember(ctx, dir); err != nil {
		return admin.Principal{}, err
	}
	// The keys are on disk before they are sent, so a lost reply or a kill loses nothing.
	draft := filepath.Join(dir.Keys(), "joining-"+string(invitation.Name))
	agent, agentErr := draftKey(draft, invitation.File, invitation.Person, protocol.RoleAgent)
	operator, operatorErr := draftKey(draft, invitation.File, protocol.OperatorOf(invitation.Person), protocol.RoleOperator)
	if err := cmp.Or(agentErr, operatorErr, wholefile.SyncFolder(dir.Keys())); err != nil {
		return admin.Principal{}, err
	}
	err = as(ctx, invitation.File, func(c *admin.Client) error {
		return c.Join(ctx, admin.Joining{Agent: agent.Key, Operator: operator.Key})
	})
	var you admin.Principal
	if err == nil || refused(err) { // the code may have been spent on these very keys
		you, err = whoIs(ctx, operator)
	}
	switch {
	case refused(err):
		return you, errors.Join(errSpent, os.RemoveAll(draft))
	case err != nil:
		return you, fmt.Errorf("%w\nThis machine has not joined; the same command may be run again", err)
	}
	return you, adopt(dir, draft)
}

// checkNoMember lets a machine join again only once a key of its has ended.
func checkNoMember(ctx context.Context, dir home.Dir) error {
	if !dir.Joined() {
		return nil
	}
	var key creds.File
	for _, role := range []protocol.Role{protocol.RoleOperator, protocol.RoleAgent} {
		var err error
		if key, err = creds.Team(dir, role); err != nil {
			return nil //nolint:nilerr // a damaged key is worth nothing
		}
		if _, err := whoIs(ctx, key); refused(err) {
			return nil
		}
	}
	return fmt.Errorf("this machine has joined a team already, as %s. To join another, run `authority leave` first; the code is not used up", key)
}

// draftKey returns the key of a role in the folder draft, made now unless it is there.
func draftKey(draft string, like creds.File, name protocol.Principal, role protocol.Role) (_ creds.File, err error) {
	like.Name, like.Role = name, role
	if like.Seed, _, err = creds.NewKey(); err == nil {
		err = os.MkdirAll(draft, 0o700)
	}
	if err == nil {
		err = like.Write(creds.TeamPath(draft, role))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return creds.File{}, err
	}
	return creds.Read(creds.TeamPath(draft, role))
}

// adopt puts the drafted keys in use. Keys that have ended are replaced one by one, so
// that no hook finds the machine without a team meanwhile.
func adopt(dir home.Dir, draft string) error {
	if !dir.Joined() {
		return cmp.Or(os.Rename(draft, dir.Team()), wholefile.SyncFolder(dir.Keys()))
	}
	for _, role := range []protocol.Role{protocol.RoleOperator, protocol.RoleAgent} {
		key, err := os.ReadFile(creds.TeamPath(draft, role))
		if err == nil {
			err = wholefile.Replace(creds.TeamPath(dir.Team(), role), key)
		}
		if err != nil {
			return err
		}
	}
	return os.RemoveAll(draft)
}

// Leave ends the person's keys, and removes them. It removes them too if the authority
// cannot be told, and then says why in untold.
func Leave(ctx context.Context, dir home.Dir) (untold, _ error) {
	lock, err := takeTurn(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	operator, untold := creds.Team(dir, protocol.RoleOperator)
	if untold == nil {
		if untold = as(ctx, operator, func(c *admin.Client) error { return c.Leave(ctx) }); refused(untold) {
			untold = nil
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	left := filepath.Join(dir.Keys(), "left")
	return untold, cmp.Or(os.RemoveAll(left), os.Rename(dir.Team(), left), os.RemoveAll(left))
}

func takeTurn(ctx context.Context, dir home.Dir) (*flock.Flock, error) {
	if err := dir.Make(); err != nil {
		return nil, err
	}
	lock := flock.New(dir.Path("team.lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	return lock, nil
}

func as(ctx context.Context, key creds.File, do func(*admin.Client) error) error {
	c, err := admin.Dial(ctx, func() (creds.File, error) { return key, nil })
	if err != nil {
		return err
	}
	defer c.Close()
	return do(c)
}

func whoIs(ctx context.Context, key creds.File) (admin.Principal, error) {
	var status admin.Status
	err := as(ctx, key, func(c *admin.Client) (err error) {
		status, err = c.Status(ctx)
		return err
	})
	return status.You, err
}

// refused reports whether err says that a key has ended, or never was one.
func refused(err error) bool {
	known, _ := errors.AsType[*protocol.Error](err)
	return errors.Is(err, transport.ErrRefusedKey) || known != nil && known.Code == protocol.CodeRefused
}
