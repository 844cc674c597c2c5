// Package queue gives each server one owner: a goroutine that alone touches the
// server, its documents and its history. Callers hand it queries and checks,
// and wait for as long as they like. A deadline ends the wait, never the work.
package queue

import (
	"context"
	"sync"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/route"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Queues holds the owners of a host. Each lives as long as its project. The zero value is ready.
type Queues struct {
	mu     sync.Mutex
	owners map[ownerKey]ownedServer
}

type ownerKey struct {
	project *pool.Project
	server  pool.Key
}

type ownedServer struct {
	owner  *owner
	server *pool.Server
}

func (q *Queues) get(p *pool.Project, t *pool.Target) ownedServer {
	q.mu.Lock()
	defer q.mu.Unlock()
	key := ownerKey{p, t.Key()}
	if owned, ok := q.owners[key]; ok {
		return owned
	}
	server := p.NewServer(t)
	owned := ownedServer{newOwner(p.Index, server), server}
	if q.owners == nil {
		q.owners = map[ownerKey]ownedServer{}
	}
	q.owners[key] = owned
	p.Go(func(ctx context.Context) {
		owned.owner.run(ctx)
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.owners, key)
	})
	return owned
}

// Ask runs a query on a server's owner, ahead of all checks and within
// checkTimeout; a long one, such as a plan, gets the time of a start. An error says what went wrong and what to do.
func (q *Queues) Ask(ctx context.Context, p *pool.Project, t *pool.Target, long bool, do func(context.Context, *pool.Server) error) error {
	owned, limits := q.get(p, t), LimitsOf(p.Config().Settings)
	if long {
		limits.Edits = limits.Start
	}
	return owned.owner.ask(ctx, limits, &query{target: t, do: func(ctx context.Context) error {
		return do(ctx, owned.server)
	}})
}

// Warm opens a file in its language's server if that is running. It never starts one.
func (q *Queues) Warm(ctx context.Context, p *pool.Project, l *drivers.Language, path string) {
	var nearest ownerKey
	q.mu.Lock()
	for key := range q.owners {
		serves := key.project == p && key.server.Language == l.ID && workspace.Within(key.server.Root, path)
		if serves && len(key.server.Root) > len(nearest.server.Root) {
			nearest = key
		}
	}
	owned, found := q.owners[nearest]
	q.mu.Unlock()
	if !found {
		return
	}
	_ = owned.owner.ask(ctx, LimitsOf(p.Config().Settings), &query{do: func(ctx context.Context) error {
		owned.server.Warm(ctx, path)
		return nil
	}})
}

// Submit gives each edit of a request to the servers that cover it. The job
// has a waiter, and so goes before background work, until its Wait returns.
func (q *Queues) Submit(ctx context.Context, p *pool.Project, request check.Request, deliver func(*check.Result)) (*Job, error) {
	parts, unrouted, err := route.Divide(ctx, p, request)
	if err != nil {
		return nil, err
	}
	deliver(unrouted)
	return q.SubmitParts(p, parts, request, deliver), nil
}

// SubmitParts is [Queues.Submit] for a caller who has chosen the servers.
func (q *Queues) SubmitParts(p *pool.Project, parts []route.Part, request check.Request, deliver func(*check.Result)) *Job {
	job := newJob(deliver)
	for _, part := range parts {
		request.Edits = part.Edits
		q.get(p, part.Target).owner.submit(job, part.Target, request)
	}
	return job
}
