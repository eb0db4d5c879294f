package workload

import (
	"context"
	"errors"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/ensemble"
	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/history"
)

func testCompletionsAreExact(t *testing.T, e *ensemble.Ensemble) {
	r := newTrial(t, e, Options{})
	s, ctx, node := r.open(2), t.Context(), r.root+"/a"
	r.must(s, r.create(r.root))
	created := r.must(s, ephemeral(r.create(node)))
	written := r.must(s, r.write(node))
	seen := r.must(s, read(node))
	if written.Zxid <= created.Zxid || written.Mzxid != written.Zxid || written.Version != history.Some[int32](1) {
		t.Errorf("write %+v after create at %s", written, created.Zxid)
	}
	if seen.Value != written.Value || seen.Mzxid != written.Zxid || seen.Owner != s.ID() || seen.Session != s.ID() || seen.Server != 2 {
		t.Errorf("read %+v of write %+v", seen, written)
	}
	if got := r.must(s, sequential(r.create(r.root+"/s-"))).Created; got != r.root+"/s-0000000001" {
		t.Errorf("created %q", got)
	}
	if got := r.must(s, list(r.root)).Children; !slices.Equal(got, []string{"a", "s-0000000001"}) {
		t.Errorf("children %q", got)
	}

	r.expect(s.Do(ctx, exists(r.root+"/none")), history.OK, history.NoNode)
	r.expect(s.Do(ctx, r.write(r.root+"/none")), history.Fail, history.NoNode)
	r.expect(s.Do(ctx, r.create(node)), history.Fail, history.NodeExists)
	r.expect(s.Do(ctx, r.create(node+"/child")), history.Fail, history.NoChildrenForEphemerals)
	r.expect(s.Do(ctx, remove(r.root)), history.Fail, history.NotEmpty)
	r.expect(s.Do(ctx, r.write(r.root+"//bad")), history.Fail, history.NotSent)

	aborted := s.Do(ctx, multi(r.write(node), expecting(7, check(node)), r.write(node)))
	r.expect(aborted, history.Fail, history.BadVersion)
	if p := aborted.Ops; p[0].Error != 0 || p[1].Error != history.BadVersion || p[2].Error != 0 || aborted.Zxid <= written.Zxid {
		t.Errorf("aborted multi %+v", aborted)
	}
	if got := r.must(s, multi(check(node), r.write(node))).Ops[1].Version.Value; got != 2 {
		t.Errorf("a multi's write made version %d", got)
	}

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	r.expect(s.Do(cancelled, r.write(node)), history.Fail, history.NotSent)
	if closed := r.must(s, history.Event{F: history.Close}); closed.Zxid <= aborted.Zxid || !s.Ended() {
		t.Errorf("close %+v", closed)
	}
	r.expect(s.Do(ctx, read(node)), history.Fail, history.NotSent)
	r.mustPass()
}

// The library would open a new session, and run the queued call in it.
func testExpiryEndsTheSession(t *testing.T, e *ensemble.Ensemble) {
	r := newTrial(t, e, Options{})
	s, witness := r.openWith(SessionOptions{Server: 1, Timeout: time.Second}), r.open(1)
	r.must(s, ephemeral(r.create(r.root)))
	s.suspend()
	queued := make(chan history.Event)
	go func() { queued <- s.Do(t.Context(), r.create(r.root)) }()
	eventually(t, "the expiry", func() bool { return witness.Do(t.Context(), exists(r.root)).Error == history.NoNode })
	if !s.resume(t.Context()) || !s.Ended() {
		t.Error("the session did not learn of its expiry")
	}
	r.expect(<-queued, history.Fail, history.NotSent)

	h := r.history()
	connected, expired := notes(h, history.SessionNote, history.Connected), notes(h, history.SessionNote, history.Expired)
	if len(connected) != 2 || connected[0].Timeout != time.Second || len(expired) != 1 || expired[0].Session != s.ID() {
		t.Errorf("notes %+v", h.Notes)
	}
}

// The library would send the waiting read before its setWatches more often than not.
func testCallsWaitForRewatch(t *testing.T, e *ensemble.Ensemble) {
	const rounds = 30
	r := newTrial(t, e, Options{})
	watcher, writer := r.open(1), r.open(1)
	r.must(writer, r.create(r.root))
	for round := range rounds {
		r.must(watcher, watching(read(r.root)))
		watcher.suspend()
		seen := make(chan history.Event)
		go func() { seen <- watcher.Do(t.Context(), read(r.root)) }()
		written := r.must(writer, r.write(r.root))
		watcher.resume(t.Context())
		if got := <-seen; got.Value != written.Value || watcher.notifications() != round+1 {
			t.Fatalf("round %d: read %+v after %d events", round, got, watcher.notifications())
		}
	}
	if got := row(r.mustPass(), checker.Watches); got.Status != checker.Held {
		t.Errorf("%+v", got)
	}
	if got := len(notes(r.history(), history.SessionNote, history.Rewatched)); got != rounds {
		t.Errorf("%d rewatches, want %d", got, rounds)
	}
}

func testPipelineKeepsOrder(t *testing.T, e *ensemble.Ensemble) {
	r := newTrial(t, e, Options{})
	s := r.open(1)
	r.must(s, r.create(r.root))
	burst := make([]history.Event, 100)
	for i := range burst {
		burst[i] = expecting(int32(i), r.write(r.root))
	}
	for _, done := range s.Pipeline(t.Context(), burst) {
		r.expect(done, history.OK, 0)
	}
	ops, overlaps := r.history().Ops[1:], 0
	for i := 1; i < len(ops); i++ {
		if ops[i].Return < ops[i-1].Return || ops[i].Process == ops[i-1].Process {
			t.Fatalf("call %d is out of socket order, or shares a process", i)
		}
		if ops[i].Call < ops[i-1].Return {
			overlaps++
		}
	}
	if overlaps == 0 {
		t.Error("no calls overlapped")
	}
}

func testCutOffFollower(t *testing.T, e *ensemble.Ensemble) {
	leader, follower := roles(t, e)
	r := newTrial(t, e, Options{})
	ahead, behind := r.open(leader), r.open(follower)
	old := r.must(behind, r.create(r.root))
	heal := isolate(t, e, follower, relay.Silence)
	r.must(ahead, r.write(r.root))

	if got := r.must(behind, read(r.root)); got.Value != old.Value {
		t.Errorf("the follower gave %v", got.Value)
	}
	if err := ahead.Move(t.Context(), follower, MoveOptions{}); !errors.Is(err, ErrRefused) {
		t.Errorf("move to the follower: %v", err)
	}
	if got := r.must(ahead, read(r.root)).Server; got != leader {
		t.Errorf("the refused session went on at server %d", got)
	}
	const short = time.Second
	r.expect(behind.Do(within(t, short), r.write(r.root)), history.Info, history.Timeout)
	// The follower cannot revalidate the session, so the handshake hangs.
	r.expect(behind.Do(within(t, short), r.write(r.root)), history.Fail, history.NotSent)
	heal()
	r.must(behind, read(r.root))
	if err := behind.Move(t.Context(), leader, MoveOptions{}); err != nil || r.must(behind, read(r.root)).Server != leader {
		t.Errorf("move to the leader: %v", err)
	}
	if stats := r.mustPass().Stats; stats.Moves < 1 || stats.RefusedMoves != 1 {
		t.Errorf("%+v", stats)
	}
}

func testDroppedZxidGuard(t *testing.T, e *ensemble.Ensemble) {
	// A session that is told of a zxid far in the future is ahead of every server.
	proxy := newTamperer(t, e)
	r := newTrial(t, proxy, Options{})
	s := r.open(1)
	proxy.once(anyReply, func(reply *packet) { reply.zxid += 1 << 40 })
	r.must(s, list("/"))
	if err := s.Move(t.Context(), 2, MoveOptions{}); !errors.Is(err, ErrRefused) {
		t.Errorf("with the guard: %v", err)
	}
	if err := s.Move(t.Context(), 2, MoveOptions{DropZxidGuard: true}); err != nil {
		t.Errorf("without the guard: %v", err)
	}
}

// addresses is a Cluster at fixed addresses.
type addresses map[int]string

func (a addresses) ClientAddr(id int) string { return a[id] }

func (a addresses) Servers() []int {
	ids := make([]int, len(a))
	for i := range ids {
		ids[i] = i + 1
	}
	return ids
}

func TestOpenSaysWhyItFailed(t *testing.T) {
	for name, test := range map[string]struct {
		answer string
		hangUp bool
		want   error
	}{
		"mute":       {want: context.DeadlineExceeded},
		"refusing":   {hangUp: true, want: ErrRefused},
		"web server": {answer: "HTTP/1.1 400 Bad Request\r\n\r\n", want: errProtocol},
		"too short":  {answer: "\x00\x00\x00\x02ab", want: errProtocol},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := serve(t, func(client net.Conn) {
				_, err := readFrame(client, nil)
				if err == nil && !test.hangUp {
					_, _ = client.Write([]byte(test.answer))
					_, _ = readFrame(client, nil)
				}
			})
			r := newTrial(t, addresses{1: address}, Options{})
			if _, err := r.Open(within(t, time.Second), SessionOptions{Server: 1}); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
			if got := len(notes(r.history(), history.SessionNote, history.Refused)); (got == 1) != test.hangUp {
				t.Errorf("%d refusals noted", got)
			}
		})
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(append(make([]byte, 23), 1, 0, 0, 0, 3, 0, 0, 0, 1, '/'))
	f.Fuzz(func(t *testing.T, frame []byte) {
		parseGreeting(frame)
		parseReply(frame)
		if _, path, ok := parseNotification(frame); ok && len(path) > len(frame) {
			t.Errorf("path %q from %d bytes", path, len(frame))
		}
	})
}
