package relay

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// quietFor is how long nothing must arrive for a link to count as silent.
const quietFor = 60 * time.Millisecond

var (
	toLeader   = Link{From: 1, To: 2}
	toFollower = toLeader.reversed()
)

// rig is a relay from server 1 to a listener that stands where server 2 would.
type rig struct {
	*testing.T
	network *Network
	target  net.Listener
	addr    string
}

func newRig(t *testing.T, channel Channel) *rig {
	target, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	network := New("127.0.0.1")
	t.Cleanup(func() { target.Close(); network.Close() })
	port, err := network.Listen(toLeader, channel, target.Addr().String)
	if err != nil {
		t.Fatal(err)
	}
	return &rig{T: t, network: network, target: target, addr: "127.0.0.1:" + strconv.Itoa(port)}
}

func (r *rig) keep(socket net.Conn, err error) net.Conn {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { socket.Close() })
	return socket
}

func (r *rig) dial() net.Conn { return r.keep(net.Dial("tcp", r.addr)) }

// connect returns both ends of a connection that has carried a packet.
func (r *rig) connect() (follower, leader net.Conn) {
	follower, leader = r.dial(), r.keep(r.target.Accept())
	r.send(follower, packet(Ping, 0, ""))
	r.expect(leader, packet(Ping, 0, ""))
	return follower, leader
}

func (r *rig) send(socket net.Conn, data ...[]byte) {
	r.Helper()
	if _, err := socket.Write(slices.Concat(data...)); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) read(socket net.Conn, size int, within time.Duration) ([]byte, error) {
	if err := socket.SetReadDeadline(time.Now().Add(within)); err != nil {
		r.Fatal(err)
	}
	got := make([]byte, size)
	n, err := io.ReadFull(socket, got)
	return got[:n], err
}

func (r *rig) expect(socket net.Conn, data ...[]byte) {
	r.Helper()
	want := slices.Concat(data...)
	if got, err := r.read(socket, len(want), time.Minute); err != nil || !bytes.Equal(got, want) {
		r.Fatalf("read %.80q, %v; want %.80q", got, err, want)
	}
}

func (r *rig) expectSilence(socket net.Conn) {
	r.Helper()
	if got, err := r.read(socket, 1, quietFor); !errors.Is(err, os.ErrDeadlineExceeded) {
		r.Fatalf("read %q, %v; want an open and silent socket", got, err)
	}
}

func (r *rig) expectClosed(socket net.Conn) {
	r.Helper()
	if got, err := r.read(socket, 1, time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		r.Fatalf("read %q, %v; want a closed socket", got, err)
	}
}

func appendString(b []byte, s string) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(s))), s...)
}

func packet(t PacketType, zxid uint64, data string, identities ...string) []byte {
	const none = 0xffffffff
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, uint32(t)), zxid)
	if data == "" {
		b = binary.BigEndian.AppendUint32(b, none)
	} else {
		b = appendString(b, data)
	}
	if len(identities) == 0 {
		return binary.BigEndian.AppendUint32(b, none)
	}
	b = binary.BigEndian.AppendUint32(b, uint32(len(identities)))
	for _, id := range identities {
		b = appendString(appendString(b, "digest"), id)
	}
	return b
}

func TestPacketsAreReadHoweverTheStreamIsSplit(t *testing.T) {
	// The snapshot is full of what would pass for packets, and outgrows the relay's buffer.
	snapshot := append(bytes.Repeat(packet(UpToDate, 9, ""), 4000), snapshotEnd...)
	stream := slices.Concat(
		packet(LeaderInfo, 2<<32, "info"), packet(Snap, 7, ""), snapshot, packet(99, 1, "from a later release"),
		packet(Request, 0, string(make([]byte, 3*streamBuffer)), "a", "b"), packet(NewLeader, 2<<32, ""),
		packet(Ack, 2<<32|1, ""), packet(Ack, 2<<32, ""), packet(Ack, 2<<32, ""), packet(UpToDate, 0, ""))
	for seed := range uint64(5) {
		r := newRig(t, Quorum)
		var mu sync.Mutex
		var seen []PacketType
		r.network.Observe(func(p Packet) { mu.Lock(); defer mu.Unlock(); seen = append(seen, p.Type) })
		follower, leader := r.connect()
		go func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for rest := stream; len(rest) > 0; {
				n, _ := leader.Write(rest[:min(len(rest), 1+random.IntN(1<<(1+3*seed)))])
				rest = rest[max(n, 1):]
			}
		}()
		r.expect(follower, stream)
		mu.Lock()
		if want := []PacketType{LeaderInfo, Snap, NewLeader, AckNewLeader, UpToDate}; !slices.Equal(seen, want) {
			t.Errorf("seed %d: saw %v, want %v", seed, seen, want)
		}
		mu.Unlock()
		if !r.network.InSync(1, 2) || r.network.InSync(2, 1) {
			t.Error("server 1, and only it, should be in sync")
		}
	}
}

func TestSilenceHoldsOneDirectionAndItsCloseThenDeliversAll(t *testing.T) {
	r := newRig(t, Quorum)
	follower, leader := r.connect()
	felt := make(chan string, 1)
	rule := r.network.Apply(Rule{Links: []Link{toFollower}, Felt: func(evidence string) { felt <- evidence }})
	r.send(follower, packet(Ack, 1, ""))
	r.expect(leader, packet(Ack, 1, ""))
	if len(felt) > 0 {
		t.Fatalf("felt before anything was held: %s", <-felt)
	}
	r.send(leader, packet(Proposal, 2, "x"), packet(Commit, 2, ""))
	leader.Close()
	if got, want := <-felt, "the quorum relay held traffic from server 2 to server 1"; got != want {
		t.Errorf("evidence %q, want %q", got, want)
	}
	r.expectSilence(follower)
	rule.Lift()
	r.expect(follower, packet(Proposal, 2, "x"), packet(Commit, 2, ""))
	r.expectClosed(follower)
}

func TestRuleOnOtherPortChangesNothing(t *testing.T) {
	r := newRig(t, Quorum)
	r.network.Apply(Rule{Links: Between([]int{1}, []int{2}), Channel: Election, Mode: Reset, Felt: func(e string) { t.Error(e) }})
	r.connect()
}

func TestResetClosesAndRefusesUntilLifted(t *testing.T) {
	r := newRig(t, Quorum)
	follower, leader := r.connect()
	rule := r.network.Apply(Rule{Links: []Link{toFollower}, Mode: Reset})
	r.expectClosed(follower)
	r.expectClosed(leader)
	r.expectClosed(r.dial())
	rule.Lift()
	r.connect()
}

func TestHalfOpenLeavesOneEndInTheDark(t *testing.T) {
	r := newRig(t, Quorum)
	follower, leader := r.connect()
	rule := r.network.Apply(Rule{Links: []Link{toLeader}, Mode: HalfOpen})
	r.expectClosed(follower)
	r.send(leader, packet(Ping, 0, ""))
	r.expectSilence(leader)
	rule.Lift()
	r.expectClosed(leader)
}

func TestDelayKeepsOrder(t *testing.T) {
	r := newRig(t, Quorum)
	follower, leader := r.connect()
	r.network.Apply(Rule{Links: []Link{toFollower}, Mode: Delay, Delay: quietFor, Jitter: quietFor})
	sent := time.Now()
	r.send(leader, packet(Proposal, 1, "x"))
	r.send(leader, packet(Commit, 1, ""))
	r.expect(follower, packet(Proposal, 1, "x"), packet(Commit, 1, ""))
	if took := time.Since(sent); took < quietFor {
		t.Errorf("delivered after %s, sooner than the delay", took)
	}
}

func TestLiftingEndsADelayAtOnce(t *testing.T) {
	r := newRig(t, Quorum)
	follower, leader := r.connect()
	rule := r.network.Apply(Rule{Links: []Link{toFollower}, Mode: Delay, Delay: time.Hour})
	r.send(leader, packet(Ping, 0, ""))
	r.expectSilence(follower)
	rule.Lift()
	r.expect(follower, packet(Ping, 0, ""))
}

func TestTriggersLandOnTheExactPacket(t *testing.T) {
	burst := [][]byte{packet(Diff, 5, ""), packet(Proposal, 5, "x"), packet(NewLeader, 2<<32, ""), packet(UpToDate, 0, "")}
	for when, delivered := range map[When]int{Before: 2, After: 3} {
		r := newRig(t, Quorum)
		follower, leader := r.connect()
		start := r.network.Now()
		var rule *Applied
		elsewhere := r.network.Arm(Match{Types: []PacketType{NewLeader}, To: []int{3}}, when, func(Packet) {})
		trigger := r.network.Arm(Match{Types: []PacketType{NewLeader}, From: []int{2}}, when, func(p Packet) {
			rule = r.network.Apply(Rule{Links: []Link{p.Link}})
		})
		r.send(leader, burst...)
		r.expect(follower, burst[:delivered]...)
		r.expectSilence(follower)
		if got := r.network.DeliveredSince(start, Match{Types: []PacketType{NewLeader}}); got != (when == After) {
			t.Errorf("when %d: NEWLEADER delivered = %t", when, got)
		}
		if <-trigger.Fired(); !trigger.Disarm() || elsewhere.Disarm() {
			t.Error("only the trigger on this link should have fired")
		}
		rule.Lift()
		r.expect(follower, burst[delivered:]...)
	}
}

func TestElectionGreetingLosesTheRealAddress(t *testing.T) {
	const protocolVersion = 1<<64 - 65536
	id := binary.BigEndian.AppendUint64(nil, 1)
	modern := appendString(append(binary.BigEndian.AppendUint64(nil, protocolVersion), id...), "127.0.0.1:3888")
	for _, greeting := range [][]byte{id, modern} {
		r := newRig(t, Election)
		r.send(r.dial(), greeting, []byte("vote"))
		r.expect(r.keep(r.target.Accept()), id, []byte("vote"))
	}
}
