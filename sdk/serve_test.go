package sdk

import (
	"context"
	"testing"

	"google.golang.org/grpc"

	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

// A counter's operations share a count, with no lock of their own.
type counter struct{ Driver }

func (counter) Diagnose(_ context.Context, s *Session, _ DiagnoseRequest) (Verdict, error) {
	for range 1000 {
		*Memory[int](s)++
	}
	return Verdict{}, nil
}

// An abandoned stream starts an operation that the host has already cancelled.
type abandoned struct {
	grpc.ServerStream
	started bool
}

func (*abandoned) Context() context.Context           { return context.Background() }
func (*abandoned) Send(*driverpb.DriverMessage) error { return context.Canceled }

func (a *abandoned) Recv() (*driverpb.HostMessage, error) {
	if a.started {
		return nil, context.Canceled
	}
	a.started = true
	start := &driverpb.Start{Run: 1, Operation: &driverpb.Start_Diagnose{Diagnose: &driverpb.DiagnoseRequest{}}}
	return &driverpb.HostMessage{Message: &driverpb.HostMessage_Start{Start: start}}, nil
}

func TestOperationsOfOneRunTakeTurns(t *testing.T) {
	v := &service{driver: counter{}, memories: map[uint64]*memory{}}
	done := make(chan error)
	for range 8 {
		go func() { done <- v.Operate(&abandoned{}) }()
	}
	for range 8 {
		<-done
	}
	if count := *Memory[int](&Session{memory: v.memories[1]}); count != 8000 {
		t.Errorf("counted %d of 8000", count)
	}
}
