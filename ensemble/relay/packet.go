package relay

import (
	"fmt"
	"slices"
	"strings"
)

// PacketType is the type of a Zab packet.
type PacketType int32

// The packet types, numbered as on the wire. AckNewLeader has no number of its own there:
// it is a connection's first ACK of a zxid whose counter is zero.
const (
	Request      PacketType = 1
	Proposal     PacketType = 2
	Ack          PacketType = 3
	Commit       PacketType = 4
	Ping         PacketType = 5
	Revalidate   PacketType = 6
	Sync         PacketType = 7
	Inform       PacketType = 8
	NewLeader    PacketType = 10
	FollowerInfo PacketType = 11
	UpToDate     PacketType = 12
	Diff         PacketType = 13
	Trunc        PacketType = 14
	Snap         PacketType = 15
	ObserverInfo PacketType = 16
	LeaderInfo   PacketType = 17
	AckEpoch     PacketType = 18
	AckNewLeader PacketType = 31

	otherPacket PacketType = 0
)

var packetNames = [...]string{
	Request: "REQUEST", Proposal: "PROPOSAL", Ack: "ACK", Commit: "COMMIT", Ping: "PING",
	Revalidate: "REVALIDATE", Sync: "SYNC", Inform: "INFORM", NewLeader: "NEWLEADER",
	FollowerInfo: "FOLLOWERINFO", UpToDate: "UPTODATE", Diff: "DIFF", Trunc: "TRUNC", Snap: "SNAP",
	ObserverInfo: "OBSERVERINFO", LeaderInfo: "LEADERINFO", AckEpoch: "ACKEPOCH",
	AckNewLeader: "ACK-NEWLEADER",
}

// PacketNames lists the names that ParsePacketType takes.
func PacketNames() []string {
	return slices.DeleteFunc(slices.Clone(packetNames[:]), func(name string) bool { return name == "" })
}

// ParsePacketType returns the type with a name, in any letter case.
func ParsePacketType(name string) (PacketType, error) {
	if i := slices.Index(packetNames[:], strings.ToUpper(name)); i > 0 {
		return PacketType(i), nil
	}
	return 0, fmt.Errorf("unknown packet %q: choose from %s", name, strings.Join(PacketNames(), ", "))
}

func (t PacketType) String() string { return packetNames[t] }

// recovery reports whether the type belongs to discovery or synchronisation.
func (t PacketType) recovery() bool { return t >= NewLeader }

// Packet is a Zab packet on its way.
type Packet struct {
	Link
	Type PacketType
	Zxid int64
}

// Match selects packets. An empty From or To stands for any server.
type Match struct {
	Types    []PacketType
	From, To []int
}

func (m Match) coversLink(link Link) bool {
	return (len(m.From) == 0 || slices.Contains(m.From, link.From)) &&
		(len(m.To) == 0 || slices.Contains(m.To, link.To))
}

// Mark is a moment in the sequence of delivered packets.
type Mark uint64

// packetMarks holds when a link last delivered each type.
type packetMarks [len(packetNames)]Mark

// Now returns the present moment.
func (n *Network) Now() Mark {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.clock
}

// DeliveredSince reports whether a matching packet has been let through after a moment.
func (n *Network) DeliveredSince(since Mark, match Match) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for link, marks := range n.delivered {
		if match.coversLink(link) && slices.ContainsFunc(match.Types, func(t PacketType) bool { return marks[t] > since }) {
			return true
		}
	}
	return false
}
