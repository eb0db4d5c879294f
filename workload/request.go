package workload

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/zkcheck/zkcheck/history"
)

// systemNode is the child of "/" that is ZooKeeper's own, and differs between servers.
const systemNode = "zookeeper"

var openACL = zk.WorldACL(zk.PermAll)

// refusals are the answers by which a server says that it did not apply a request.
var refusals = map[error]history.Error{
	zk.ErrNoNode:                  history.NoNode,
	zk.ErrNodeExists:              history.NodeExists,
	zk.ErrBadVersion:              history.BadVersion,
	zk.ErrNotEmpty:                history.NotEmpty,
	zk.ErrNoChildrenForEphemerals: history.NoChildrenForEphemerals,
	zk.ErrSessionExpired:          history.SessionExpired,
	zk.ErrSessionMoved:            history.SessionMoved,
	zk.ErrNoAuth:                  history.OtherError,
	zk.ErrInvalidACL:              history.OtherError,
	zk.ErrBadArguments:            history.OtherError,
}

// result is what the library returned. But for parts and watch, it is junk if err is set.
type result struct {
	err      error
	data     []byte
	stat     *zk.Stat
	created  string
	children []string
	parts    []zk.MultiResponse
	watch    <-chan zk.Event
}

func isUpdate(f history.Func) bool { return !isRead(f) && f != history.Sync }

func isRead(f history.Func) bool {
	return f == history.Read || f == history.Exists || f == history.Children
}

// request has the library perform op.
func (s *Session) request(op *history.Event) (r result) {
	exists := true
	switch {
	case op.F == history.Read && op.Watch:
		r.data, r.stat, r.watch, r.err = s.conn.GetW(op.Path)
	case op.F == history.Read:
		r.data, r.stat, r.err = s.conn.Get(op.Path)
	case op.F == history.Exists && op.Watch:
		exists, r.stat, r.watch, r.err = s.conn.ExistsW(op.Path)
	case op.F == history.Exists:
		exists, r.stat, r.err = s.conn.Exists(op.Path)
	case op.F == history.Children && op.Watch:
		r.children, _, r.watch, r.err = s.conn.ChildrenW(op.Path)
	case op.F == history.Children:
		r.children, _, r.err = s.conn.Children(op.Path)
	case op.F == history.Write:
		r.stat, r.err = s.conn.Set(op.Path, dataOf(op), expected(op))
	case op.F == history.Create:
		s.pool.addParent(op.Path)
		r.created, r.err = s.conn.Create(op.Path, dataOf(op), createFlags(op), openACL)
	case op.F == history.Delete:
		r.err = s.conn.Delete(op.Path, expected(op))
	case op.F == history.Multi:
		r.parts, r.err = s.multi(op.Ops)
	case op.F == history.Sync:
		_, r.err = s.conn.Sync(op.Path)
	case op.F == history.Close:
		s.conn.Close()
	default:
		r.err = fmt.Errorf("ZooKeeper has no %s operation", op.F)
	}
	if r.err == nil && !exists {
		r.err = zk.ErrNoNode
	}
	if op.Audit != 0 && r.err == nil && r.stat != nil && r.stat.NumChildren > 0 {
		s.pool.addParent(op.Path + "/") // someone else's children, or the children of a lost create
	}
	return r
}

func (s *Session) multi(parts []history.Event) ([]zk.MultiResponse, error) {
	requests := make([]any, len(parts))
	for i := range parts {
		switch op := &parts[i]; op.F {
		case history.Create:
			s.pool.addParent(op.Path)
			requests[i] = &zk.CreateRequest{Path: op.Path, Data: dataOf(op), Acl: openACL, Flags: createFlags(op)}
		case history.Write:
			requests[i] = &zk.SetDataRequest{Path: op.Path, Data: dataOf(op), Version: expected(op)}
		case history.Delete:
			requests[i] = &zk.DeleteRequest{Path: op.Path, Version: expected(op)}
		case history.Check:
			requests[i] = &zk.CheckVersionRequest{Path: op.Path, Version: expected(op)}
		default:
			return nil, fmt.Errorf("a multi cannot hold a %s", op.F)
		}
	}
	return s.conn.Multi(requests...)
}

// addParent notes that child's parent may have children, so that audits list it.
func (p *Pool) addParent(child string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parents[path.Dir(child)] = struct{}{}
}

func dataOf(op *history.Event) []byte {
	if !op.Value.Set {
		return nil
	}
	return []byte(op.Value.Value)
}

func expected(op *history.Event) int32 {
	if op.Expect.Set {
		return op.Expect.Value
	}
	return history.NoVersion
}

func createFlags(op *history.Event) (flags int32) {
	if op.Ephemeral {
		flags |= zk.FlagEphemeral
	}
	if op.Sequential {
		flags |= zk.FlagSequence
	}
	return flags
}

// rejected reports whether the library found fault with the arguments of a call never sent.
func (r *result) rejected() bool {
	return r.err != nil && !errors.Is(r.err, zk.ErrConnectionClosed) && !errors.Is(r.err, zk.ErrClosing)
}

// fill completes an operation that the server answered.
func (r *result) fill(e *history.Event) {
	e.Ops = slices.Clone(e.Ops) // the caller keeps the invoke's
	if r.err != nil {
		r.fillError(e)
		return
	}
	e.Type = history.OK
	fillNode(e, r.stat, r.created)
	switch e.F {
	case history.Read:
		e.Value = history.Optional[string]{Value: string(r.data), Set: r.data != nil}
	case history.Children:
		if e.Path == "/" {
			r.children = slices.DeleteFunc(r.children, func(name string) bool { return name == systemNode })
		}
		slices.Sort(r.children)
		e.Children = r.children
	case history.Multi:
		for i, part := range r.parts[:min(len(r.parts), len(e.Ops))] {
			fillNode(&e.Ops[i], part.Stat, part.String)
		}
	}
}

func (r *result) fillError(e *history.Event) {
	cause, refused := refusals[r.err]
	if !refused {
		cause = history.OtherError
	}
	e.Type, e.Error = history.Fail, cause
	switch {
	case cause == history.NoNode && isRead(e.F):
		e.Type = history.OK
	case !refused && isUpdate(e.F):
		e.Type = history.Info
	}
	if cause == history.OtherError {
		e.Detail = r.err.Error()
	}
	// The parts after the one that failed say only that they were not tried.
	if i := slices.IndexFunc(r.parts, func(p zk.MultiResponse) bool { return p.Error != nil }); i >= 0 && i < len(e.Ops) {
		e.Ops[i].Error = cause
	}
}

func fillNode(e *history.Event, stat *zk.Stat, created string) {
	if e.Sequential {
		e.Created = created
	}
	if stat != nil {
		e.Version, e.Mzxid = history.Some(stat.Version), history.Zxid(stat.Mzxid)
		e.Owner = history.SessionID(stat.EphemeralOwner)
	}
}
