package sdk

import (
	"context"
	"errors"
	"sync"

	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

// A link pairs a session's requests with the host's replies on one stream.
type link struct {
	stream driverpb.Driver_OperateServer
	sendMu sync.Mutex

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan *driverpb.Reply
}

func newLink(stream driverpb.Driver_OperateServer) *link {
	l := &link{stream: stream, waiting: map[uint64]chan *driverpb.Reply{}}
	go l.receive()
	return l
}

func (l *link) receive() {
	for {
		message, err := l.stream.Recv()
		if err != nil {
			return
		}
		if waiter := l.take(message.GetReply().GetId()); waiter != nil {
			waiter <- message.GetReply()
		}
	}
}

func (l *link) take(id uint64) chan *driverpb.Reply {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiter := l.waiting[id]
	delete(l.waiting, id)
	return waiter
}

func (l *link) send(message *driverpb.DriverMessage) error {
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	return l.stream.Send(message)
}

func (l *link) ask(ctx context.Context, request *driverpb.Request) (*driverpb.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	waiter := make(chan *driverpb.Reply, 1)
	l.mu.Lock()
	l.lastID++
	request.Id = l.lastID
	l.waiting[request.Id] = waiter
	l.mu.Unlock()
	defer l.take(request.Id)

	if err := l.send(&driverpb.DriverMessage{Message: &driverpb.DriverMessage_Request{Request: request}}); err != nil {
		return nil, err
	}
	select {
	case reply := <-waiter:
		return reply, errorFrom(reply.GetError())
	case <-ctx.Done():
		_ = l.send(&driverpb.DriverMessage{Message: &driverpb.DriverMessage_Cancel{Cancel: request.Id}})
		return nil, ctx.Err()
	case <-l.stream.Context().Done():
		return nil, errors.New("the host ended the operation")
	}
}
