package ensemble

import (
	"context"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zkcheck/zkcheck/ensemble/relay"
	"github.com/zkcheck/zkcheck/history"
)

const (
	statusTimeout  = 2 * time.Second
	awaitInterval  = 20 * time.Millisecond
	sampleInterval = 200 * time.Millisecond
	maxStatusReply = 64 << 10
)

// Status is what a server says of itself.
type Status struct {
	// Role is one of history's roles, such as history.Leader.
	Role    string
	Zxid    history.Zxid
	Version string
}

// Serving reports whether the server takes clients.
func (s Status) Serving() bool { return s.Role != history.Down && s.Role != history.Looking }

// Statuses holds a Status for each server id.
type Statuses map[int]Status

// WithRole returns the servers in a role, in order of id.
func (s Statuses) WithRole(role string) []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(id int) bool { return s[id].Role != role })
}

// Leader returns the leader among some servers. A deposed one keeps its title for a while,
// so the newest epoch counts.
func (s Statuses) Leader(among []int) (leader int, ok bool) {
	for _, id := range among {
		if s[id].Role == history.Leader && (!ok || s[id].Zxid > s[leader].Zxid) {
			leader, ok = id, true
		}
	}
	return leader, ok
}

// AskStatus sends srvr to a client port. A server that gives no answer is history.Down.
func AskStatus(ctx context.Context, addr string) Status {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return Status{Role: history.Down}
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	// Errors say nothing here. Some releases reset the connection after a whole reply, and a
	// server that is stepping down resets it before any.
	_, _ = io.WriteString(socket, "srvr")
	reply, _ := io.ReadAll(io.LimitReader(socket, maxStatusReply))
	if ctx.Err() != nil {
		return Status{Role: history.Down}
	}
	return parseStatus(string(reply))
}

func parseStatus(reply string) Status {
	status := Status{Role: history.Looking}
	for line := range strings.Lines(reply) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "Zookeeper version":
			version, _, _ := strings.Cut(value, ",")
			status.Version = strings.TrimRight(strings.TrimSuffix(version, "${mvngit.commit.id}"), "-")
		case "Zxid":
			zxid, _ := strconv.ParseInt(value, 0, 64)
			status.Zxid = history.Zxid(zxid)
		case "Mode":
			if value != "read-only" {
				status.Role = value
			}
		}
	}
	return status
}

// Statuses asks every server for its status.
func (e *Ensemble) Statuses(ctx context.Context) Statuses {
	var mu sync.Mutex
	var asking sync.WaitGroup
	statuses := Statuses{}
	for _, id := range e.Servers() {
		asking.Go(func() {
			status := e.status(ctx, id)
			mu.Lock()
			defer mu.Unlock()
			statuses[id] = status
		})
	}
	asking.Wait()
	return statuses
}

func (e *Ensemble) status(ctx context.Context, id int) Status {
	s, asked, status := e.server(id), time.Now(), Status{Role: history.Down}
	var paused bool
	s.update(func() { paused = s.paused })
	if addr := e.ClientAddr(id); addr != "" && !paused {
		status = AskStatus(ctx, addr)
	}
	if ctx.Err() == nil {
		e.noteRole(id, status, asked)
	}
	return status
}

// Leader returns the present leader, if there is one.
func (e *Ensemble) Leader() (id int, ok bool) {
	return e.Statuses(context.Background()).Leader(e.Voters())
}

// Formed reports whether one of members leads and all the others serve in step with it.
func (e *Ensemble) Formed(s Statuses, members []int) (leader int, formed bool) {
	leader, formed = s.Leader(members)
	for _, id := range members {
		formed = formed && s[id].Serving() && (id == leader || e.config.Direct || e.network.InSync(id, leader))
	}
	return leader, formed
}

// Await polls the servers until reached is true of them, or ctx ends.
func (e *Ensemble) Await(ctx context.Context, reached func(Statuses) bool) error {
	for {
		statuses := e.Statuses(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if reached(statuses) {
			return nil
		}
		time.Sleep(awaitInterval)
	}
}

// Watch passes roles, zxid samples and recovery packets to record until the ensemble closes.
// Call it once.
func (e *Ensemble) Watch(record func(*history.Event)) {
	e.recordMu.Lock()
	e.record = record
	e.recordMu.Unlock()
	e.network.Observe(func(p relay.Packet) {
		record(&history.Event{Type: history.ZabNote, Server: p.From, Peer: p.To, Name: p.Type.String(), Zxid: history.Zxid(p.Zxid)})
	})
	ctx, cancel := context.WithCancel(context.Background())
	e.Statuses(ctx) // so that the roles are on record before any operation
	var samplers sync.WaitGroup
	for _, id := range e.Servers() {
		samplers.Go(func() {
			for ctx.Err() == nil {
				if status := e.status(ctx, id); status.Serving() {
					record(&history.Event{Type: history.StatusNote, Server: id, Zxid: status.Zxid})
				}
				select {
				case <-ctx.Done():
				case <-time.After(sampleInterval):
				}
			}
		})
	}
	e.stopWatching = func() {
		cancel()
		samplers.Wait()
	}
}

// noteRole records a change of role, unless a question asked later has been answered already.
func (e *Ensemble) noteRole(id int, status Status, asked time.Time) {
	e.recordMu.Lock()
	defer e.recordMu.Unlock()
	s := e.server(id)
	if e.record == nil || asked.Before(s.roleTime) {
		return
	}
	s.roleTime = asked
	if s.role != status.Role {
		s.role = status.Role
		e.record(&history.Event{Type: history.RoleNote, Server: id, Event: status.Role, Zxid: status.Zxid})
	}
}
