package workload

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/zkcheck/zkcheck/history"
)

// The little of ZooKeeper's client protocol that the library hides. Each frame is a
// big-endian length and a body; offsets here count from the start of the frame.
const (
	lengthSize = 4
	// replyHeaderEnd follows the xid, zxid and error code of a reply.
	replyHeaderEnd = lengthSize + 4 + 8 + 4
	// maxFrame is far above ZooKeeper's own default limit of 1 MB.
	maxFrame = 64 << 20

	notificationXid = -1
	pingXid         = -2
	setWatchesOp    = 101
)

var errProtocol = errors.New("the answer is not in ZooKeeper's protocol")

var watchEvents = map[int32]string{
	1: history.NodeCreated, 2: history.NodeDeleted, 3: history.NodeChanged, 4: history.ChildrenChanged,
}

// readFrame reads one whole frame, into buffer if it fits.
func readFrame(r io.Reader, buffer []byte) ([]byte, error) {
	frame := slices.Grow(buffer[:0], lengthSize)[:lengthSize]
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(frame))
	if size > maxFrame {
		return nil, errProtocol
	}
	frame = slices.Grow(frame, size)[:lengthSize+size]
	_, err := io.ReadFull(r, frame[lengthSize:])
	return frame, err
}

func int32At(frame []byte, offset int) int32 { return int32(binary.BigEndian.Uint32(frame[offset:])) }
func int64At(frame []byte, offset int) int64 { return int64(binary.BigEndian.Uint64(frame[offset:])) }

// blankLastZxid makes a connect request claim that its session has seen nothing.
func blankLastZxid(frame []byte) { clear(frame[8:16]) }

// parseGreeting reads the answer to a connect request, all but the password. The id is
// zero if the session has expired.
func parseGreeting(frame []byte) (id history.SessionID, timeout time.Duration, ok bool) {
	const passwordStart = 24
	if len(frame) < passwordStart || uint32(int32At(frame, 20)) > uint32(len(frame)-passwordStart) {
		return 0, 0, false
	}
	id, timeout = history.SessionID(int64At(frame, 12)), time.Duration(int32At(frame, 8))*time.Millisecond
	return id, timeout, id == 0 || timeout > 0
}

func parseRequest(frame []byte) (xid, op int32) { return int32At(frame, 4), int32At(frame, 8) }

type replyHeader struct {
	xid  int32
	zxid history.Zxid
	code int32
}

func parseReply(frame []byte) (replyHeader, bool) {
	if len(frame) < replyHeaderEnd {
		return replyHeader{}, false
	}
	return replyHeader{xid: int32At(frame, 4), zxid: history.Zxid(int64At(frame, 8)), code: int32At(frame, 16)}, true
}

// parseNotification reads a watch event: after the header, its type, a state and a path.
func parseNotification(frame []byte) (event, path string, ok bool) {
	const pathStart = replyHeaderEnd + 12
	if len(frame) < pathStart {
		return "", "", false
	}
	size := int(int32At(frame, pathStart-4))
	if size < 0 || size > len(frame)-pathStart {
		return "", "", false
	}
	event, ok = watchEvents[int32At(frame, replyHeaderEnd)]
	return event, string(frame[pathStart : pathStart+size]), ok
}
