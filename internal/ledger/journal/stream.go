package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

const (
	// StreamName is that of volume 0. It is the same in every realm, so that a changed
	// realm finds the old log and is refused, and does not start a second one.
	StreamName = "AUTHORITY"
	sealedName = StreamName + "_SEALED"
)

// streams is the way to a log's streams.
type streams struct {
	nc    *nats.Conn
	js    jetstream.JetStream
	dir   home.Dir
	realm protocol.Realm
	// replica says that the store is one of a cluster's copies.
	replica bool
}

func volumeName(number int) string { return StreamName + suffix("_", number) }

func (s *streams) volumeSubject(number int) string { return s.realm.Log() + suffix(".", number) }

func (s *streams) sealedSubject() string { return s.realm.Log() + ".sealed" }

func suffix(sign string, number int) string {
	if number == 0 {
		return ""
	}
	return sign + strconv.Itoa(number)
}

func volumeNumber(name string) (number int, ok bool) {
	number, _ = strconv.Atoi(strings.TrimPrefix(name, StreamName+"_"))
	return number, name == volumeName(number)
}

// unfitError says that the store is sound, but not one that may be served here.
type unfitError struct{ error }

func (s *streams) config(name, subject string) jetstream.StreamConfig {
	replicas, volume := 1, name != sealedName
	if s.replica {
		replicas = Replicas
	}
	return jetstream.StreamConfig{
		Replicas:    replicas,
		AllowDirect: s.replica && volume,
		Name:        name,
		Subjects:    []string{subject},
		Storage:     jetstream.FileStorage,
		Retention:   jetstream.LimitsPolicy,
		Discard:     jetstream.DiscardNew,
		DenyDelete:  volume,
		DenyPurge:   true,
		// The fence does this job, and a start reads the whole window again.
		Duplicates: 100 * time.Millisecond,
	}
}

// volumes returns the numbers of those that JetStream has, in order.
func (s *streams) volumes(ctx context.Context) (numbers []int, err error) {
	names := s.js.StreamNames(ctx)
	for name := range names.Name() {
		if number, ok := volumeNumber(name); ok {
			numbers = append(numbers, number)
		}
	}
	if err := cmp.Or(names.Err(), ctx.Err()); err != nil {
		return nil, fmt.Errorf("opening the log's stream: %w", err)
	}
	slices.Sort(numbers)
	return numbers, nil
}

// createFirst makes volume 0, if nothing shows that there ever was a log.
func (j *Journal) createFirst(ctx context.Context) error {
	if j.marks.expectsEvents() || j.Size() > 0 {
		return j.damage(1, errNoStream)
	}
	return j.create(ctx, StreamName, j.volumeSubject(0))
}

// create makes a stream, unless it is there.
func (s *streams) create(ctx context.Context, name, subject string) (err error) {
	// A kill or a full disk can leave a description without its checksum. JetStream
	// would take that folder as it is, and pass over it at the next start. A node has
	// its cluster's description to go by.
	if !s.replica && sizeOf(s.dir, name) == 0 {
		if _, missing := s.js.Stream(ctx, name); errors.Is(missing, jetstream.ErrStreamNotFound) {
			err = os.RemoveAll(filepath.Join(streamFolder(s.dir, name), "meta.inf"))
		}
	}
	if err == nil {
		_, err = s.js.CreateStream(ctx, s.config(name, subject))
	}
	if err != nil {
		return fmt.Errorf("making the stream %s: %w", name, err)
	}
	return nil
}

func (s *streams) openVolume(ctx context.Context, number int) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, volumeName(number))
	if err != nil {
		return nil, fmt.Errorf("opening the log's stream: %w", err)
	}
	if err := s.checkConfig(stream.CachedInfo().Config, number); err != nil {
		return nil, unfitError{err}
	}
	return stream, nil
}

// prepare makes the streams that sealing needs. In a cluster it asks for the lead of
// the next volume, since whoever leads the open one serves the clients.
func (s *streams) prepare(ctx context.Context, next int) error {
	name := volumeName(next)
	if err := s.create(ctx, sealedName, s.sealedSubject()); err != nil {
		return err
	}
	if err := s.create(ctx, name, s.volumeSubject(next)); err != nil || !s.replica {
		return err
	}
	self := s.nc.ConnectedServerName()
	asking, cancel := context.WithTimeout(ctx, pullSilence)
	defer cancel()
	for ; asking.Err() == nil; wait.For(asking, 50*time.Millisecond) {
		stream, err := s.js.Stream(asking, name)
		if err != nil || stream.CachedInfo().Cluster == nil {
			continue
		}
		if stream.CachedInfo().Cluster.Leader == self {
			break
		}
		// If that does not work, the clients move to the node that has the lead.
		_, _ = s.nc.RequestWithContext(asking, "$JS.API.STREAM.LEADER.STEPDOWN."+name, fmt.Appendf(nil, `{"placement":{"preferred":%q}}`, self))
	}
	return ctx.Err()
}

// checkConfig refuses settings under which JetStream would drop, change or fail
// to sync events. A size limit is safe so long as it refuses new writes.
func (s *streams) checkConfig(c jetstream.StreamConfig, number int) error {
	subject, replica := s.volumeSubject(number), s.replica
	if len(c.Subjects) == 1 && c.Subjects[0] != subject {
		log := strings.TrimSuffix(c.Subjects[0], suffix(".", number))
		if tokens := strings.Split(log, "."); len(tokens) > 1 {
			if stored := protocol.Realm(tokens[len(tokens)-2]); stored.Log() == log {
				return wrongRealm(stored, s.realm)
			}
		}
	}
	var unsafe []string
	for _, setting := range []struct {
		name   string
		unsafe bool
	}{
		{"subjects", !slices.Equal(c.Subjects, []string{subject})},
		{"storage", c.Storage != jetstream.FileStorage},
		{"num_replicas", replica && c.Replicas != Replicas},
		{"allow_direct", replica && !c.AllowDirect},
		{"retention", c.Retention != jetstream.LimitsPolicy},
		{"discard", c.Discard != jetstream.DiscardNew},
		{"max_age", c.MaxAge > 0},
		{"max_msgs", c.MaxMsgs > 0},
		{"max_msgs_per_subject", c.MaxMsgsPerSubject > 0},
		{"deny_delete", !c.DenyDelete},
		{"deny_purge", !c.DenyPurge},
		{"allow_rollup_hdrs", c.AllowRollup},
		{"allow_msg_ttl", c.AllowMsgTTL},
		{"no_ack", c.NoAck},
		{"sealed", c.Sealed},
		{"persist_mode", c.PersistMode != jetstream.DefaultPersistMode},
		{"compression", c.Compression != jetstream.NoCompression},
		{"sources", c.Mirror != nil || len(c.Sources) > 0},
		{"subject_transform", c.SubjectTransform != nil},
		{"republish", c.RePublish != nil},
	} {
		if setting.unsafe {
			unsafe = append(unsafe, setting.name)
		}
	}
	if len(unsafe) > 0 {
		return fmt.Errorf("the log's stream has unsafe settings (%s): save the log with `authority audit export -o FILE` and load it with `authority restore --move-aside FILE`",
			strings.Join(unsafe, ", "))
	}
	return nil
}
