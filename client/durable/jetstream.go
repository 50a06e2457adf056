package durable

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
)

// JetStreamConfig says where in JetStream journals are kept. The zero value works.
type JetStreamConfig struct {
	// Prefix is the fleet's. With the default, "paddock", the stream is PADDOCK_RUNS and its subjects are paddock.v1.runs.*.
	Prefix string
	// Replicas is for a stream that has to be created. One that exists stays as its operator set it.
	// Default: 3 in a cluster, or else 1.
	Replicas int
}

const (
	// A request is tried again after requestTimeout, and then after longer and longer, for the sake of
	// a slow link, until storePatience is over. That outlasts the election of a leader.
	requestTimeout = 2 * time.Second
	storePatience  = 30 * time.Second
	peersPatience  = 5 * time.Second
)

var errTooFewPeers = &jetstream.APIError{ErrorCode: 10005}

// jetStreamStore has a subject for each journal. A version is the sequence number of its last message.
type jetStreamStore struct {
	nc     *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
	// name is the stream's, and stem starts each subject.
	name, stem string
	pace       *pace
}

// OpenJetStream returns a store that keeps journals in a JetStream stream, which it creates if need be.
// It borrows the connection.
func OpenJetStream(ctx context.Context, nc *nats.Conn, cfg JetStreamConfig) (Store, error) {
	subjects, err := protocol.NewSubjects(cfg.Prefix)
	if err != nil {
		return nil, err
	}
	name := strings.ToUpper(strings.ReplaceAll(cmp.Or(cfg.Prefix, protocol.DefaultPrefix), ".", "_")) + "_RUNS"
	s := &jetStreamStore{nc: nc, name: name, stem: subjects.Journals(), pace: newPace()}
	if s.js, err = jetstream.New(nc); err != nil {
		return nil, err
	}
	if cfg.Replicas == 0 && nc.ConnectedClusterName() != "" {
		cfg.Replicas = 3
	}
	open := func(ctx context.Context) error { return s.findStream(ctx, cfg.Replicas) }
	err = s.retry(ctx, open)
	// A cluster that has just formed has a leader before that knows of every server.
	for end := time.Now().Add(peersPatience); errors.Is(err, errTooFewPeers) && time.Now().Before(end) && alarm.Sleep(ctx, 100*time.Millisecond) == nil; {
		err = s.retry(ctx, open)
	}
	if err == nil {
		err = s.checkStream(s.stream.CachedInfo().Config)
	}
	if err != nil {
		return nil, protocol.StoreFailed.Faultf("cannot keep durable runs in the stream %s: %v", name, err).Wrapping(err)
	}
	return s, nil
}

func (s *jetStreamStore) findStream(ctx context.Context, replicas int) (err error) {
	s.stream, err = s.js.Stream(ctx, s.name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		s.stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: s.name, Description: "Journals of Paddock's durable runs", Subjects: []string{s.stem + "*"},
			Storage: jetstream.FileStorage, Replicas: replicas, Discard: jetstream.DiscardNew, AllowRollup: true,
		})
		if err != nil && !isTransient(err) {
			return fmt.Errorf("creating it with %d replicas (--store-replicas): %w", max(replicas, 1), err)
		}
	}
	if errors.Is(err, nats.ErrNoResponders) && s.nc.ConnectedClusterName() == "" {
		return errors.New("the NATS server has no JetStream; start it with --jetstream DIR")
	}
	return err
}

// checkStream refuses settings under which a journal could lose messages, or be read before it is whole.
func (s *jetStreamStore) checkStream(c jetstream.StreamConfig) error {
	var wrong []string
	for setting, ok := range map[string]bool{
		"the subject " + s.stem + "*": slices.Contains(c.Subjects, s.stem+"*"),
		"file storage":                c.Storage == jetstream.FileStorage,
		"limits retention":            c.Retention == jetstream.LimitsPolicy,
		"discard new":                 c.Discard == jetstream.DiscardNew,
		"no max_age":                  c.MaxAge == 0,
		"no max_msgs_per_subject":     c.MaxMsgsPerSubject <= 0,
		"allow_rollup_hdrs":           c.AllowRollup,
		"no allow_direct":             !c.AllowDirect,
	} {
		if !ok {
			wrong = append(wrong, setting)
		}
	}
	if slices.Sort(wrong); len(wrong) > 0 {
		return fmt.Errorf("its configuration must have %s", strings.Join(wrong, ", "))
	}
	return nil
}

// retry repeats a request while the cluster cannot answer it.
func (s *jetStreamStore) retry(ctx context.Context, request func(context.Context) error) error {
	before := s.nc.LastError()
	for deadline, timeout := time.Now().Add(storePatience), requestTimeout; ; {
		once, cancel := context.WithTimeout(ctx, timeout)
		err := request(once)
		if once.Err() != nil {
			timeout += timeout / 2
		}
		cancel()
		if err == nil || !isTransient(err) {
			return err
		}
		// The server answers a denied request only in this way.
		if denied := s.nc.LastError(); errors.Is(denied, nats.ErrPermissionViolation) && !errors.Is(denied, before) {
			return fmt.Errorf("%w; give the NATS user the permissions that docs/durable.md lists", denied)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("JetStream has not answered for %s; check that its servers run: %w", storePatience, err)
		}
		if err := alarm.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// The server's error codes for a cluster without a leader or a stream without a quorum, and for a subject that has a write in progress.
var transientCodes = []jetstream.ErrorCode{10008, 10009, 10118, 10164}

func isTransient(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return slices.Contains(transientCodes, api.ErrorCode)
	}
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse) ||
		errors.Is(err, nats.ErrReconnectBufExceeded) || errors.Is(err, nats.ErrTimeout)
}

func (s *jetStreamStore) place(id, version string) (subject string, sequence uint64, err error) {
	if fault := checkID(id); fault != nil {
		return "", 0, fault
	}
	sequence, err = strconv.ParseUint(cmp.Or(version, "0"), 10, 64)
	return s.stem + id, sequence, err
}

func (s *jetStreamStore) Read(ctx context.Context, id, after string) ([]byte, string, error) {
	subject, last, err := s.place(id, after)
	var parts [][]byte
	// A part is most likely as large as the one before it.
	for expected := 0; err == nil; {
		err = s.pace.send(ctx, expected, func() error {
			m, err := s.next(ctx, subject, last)
			if err != nil {
				return err
			}
			if parts, last, expected = append(parts, m.Data), m.Sequence, len(m.Data); len(m.Data) == 0 {
				parts = nil // all before a tombstone is deleted
			}
			return nil
		})
	}
	if !errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, "", err
	}
	return slices.Concat(parts...), strconv.FormatUint(last, 10), nil
}

func (s *jetStreamStore) next(ctx context.Context, subject string, last uint64) (m *jetstream.RawStreamMsg, err error) {
	err = s.retry(ctx, func(ctx context.Context) error {
		m, err = s.stream.GetMsg(ctx, last+1, jetstream.WithGetMsgSubject(subject))
		return err
	})
	return m, err
}

func (s *jetStreamStore) Append(ctx context.Context, id, version string, data []byte) (string, error) {
	subject, last, err := s.place(id, version)
	if err != nil {
		return "", err
	}
	for rest := data; len(rest) > 0; {
		part := rest[:min(len(rest), protocol.MessageBound(s.pace.partSize(), s.nc.MaxPayload()))]
		before := last
		err = s.pace.send(ctx, len(part), func() error {
			last, err = s.publish(ctx, &nats.Msg{Subject: subject, Data: part}, before)
			return err
		})
		// A part whose acknowledgement was lost conflicts with itself. Nobody else continues a line of ours, so the rest can follow.
		if errors.Is(err, ErrConflict) && len(rest) < len(data) {
			if m, missing := s.next(ctx, subject, before); missing == nil && bytes.Equal(m.Data, part) {
				last, err = m.Sequence, nil
			}
		}
		if err != nil {
			return "", err
		}
		rest = rest[len(part):]
	}
	return strconv.FormatUint(last, 10), nil
}

// publish stores a message if last is still the last of its subject, which also makes it safe to repeat.
func (s *jetStreamStore) publish(ctx context.Context, m *nats.Msg, last uint64) (sequence uint64, err error) {
	err = s.retry(ctx, func(ctx context.Context) error {
		ack, err := s.js.PublishMsg(ctx, m, jetstream.WithExpectLastSequencePerSubject(last), jetstream.WithRetryAttempts(0))
		if err == nil {
			sequence = ack.Sequence
		}
		return err
	})
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
		return 0, ErrConflict
	}
	return sequence, err
}

// Delete replaces the journal with a tombstone, which unlike a purge can depend on the version. It then purges that.
func (s *jetStreamStore) Delete(ctx context.Context, id, version string) error {
	subject, last, err := s.place(id, version)
	if err != nil {
		return err
	}
	tombstone := &nats.Msg{Subject: subject, Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}}
	if last, err = s.publish(ctx, tombstone, last); err != nil {
		return err
	}
	return s.retry(ctx, func(ctx context.Context) error {
		return s.stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(last+1))
	})
}

func (s *jetStreamStore) List(ctx context.Context) (map[string]int64, error) {
	counts := map[string]int64{}
	return counts, s.retry(ctx, func(ctx context.Context) error {
		// Info writes to its stream, so this has one of its own.
		stream, err := s.js.Stream(ctx, s.name)
		if err != nil {
			return err
		}
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(s.stem+"*"))
		if err != nil {
			return err
		}
		for subject, count := range info.State.Subjects {
			counts[strings.TrimPrefix(subject, s.stem)] = int64(count)
		}
		return nil
	})
}
