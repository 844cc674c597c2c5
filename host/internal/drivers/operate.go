package drivers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/houstonlsp/houston-lsp/host/internal/lsp"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

// A Session is the host's side of an [sdk.Session], which documents its fields.
type Session struct {
	Language, Project, Origin, Root, Home, Cache string

	Server   sdk.Server
	View     workspace.View
	Changes  []sdk.Change
	Run      uint64
	LiveRuns []uint64
	Options  json.RawMessage

	PlainExtensions []string // of the files that the driver may read by itself

	Conn   *lsp.Conn // nil if no server is connected
	Files  func(globs []string) []string
	Search func(words, globs []string) map[string][]string
	Track  func(paths []string) (changed []string, err error)
	Read   func(path string, limit int64) (string, error)
	Grant  func(paths []string) error
	Trust  func(paths ...string)
	Exec   func(ctx context.Context, c sdk.Command) (sdk.Output, error)
}

func (p *Process) describe(ctx context.Context, entries []sdk.Entry) ([]sdk.Language, error) {
	response, err := p.driver.Describe(ctx, &driverpb.DescribeRequest{Entries: driverpb.Convert[[]*driverpb.Entry](entries)})
	if err != nil {
		return nil, p.failure(ctx, err)
	}
	return driverpb.Convert[[]sdk.Language](response.GetLanguages()), nil
}

// Discover runs [sdk.Driver.Discover].
func (p *Process) Discover(ctx context.Context, s *Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Discover{Discover: driverpb.Convert[*driverpb.DiscoverRequest](req)}
	result, err := p.operate(ctx, s, start)
	return driverpb.Convert[sdk.Discovery](result.GetDiscovery()), err
}

// Diagnose runs [sdk.Diagnoser.Diagnose].
func (p *Process) Diagnose(ctx context.Context, s *Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Diagnose{Diagnose: driverpb.Convert[*driverpb.DiagnoseRequest](req)}
	result, err := p.operate(ctx, s, start)
	return driverpb.Convert[sdk.Verdict](result.GetVerdict()), err
}

// Prepare runs [sdk.Preparer.Prepare].
func (p *Process) Prepare(ctx context.Context, s *Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Prepare{Prepare: driverpb.Convert[*driverpb.PrepareRequest](req)}
	result, err := p.operate(ctx, s, start)
	return driverpb.Convert[sdk.Readiness](result.GetReadiness()), err
}

// Rename runs [sdk.Renamer.Rename].
func (p *Process) Rename(ctx context.Context, s *Session, req sdk.RenameRequest) (json.RawMessage, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Rename{Rename: driverpb.Convert[*driverpb.RenameRequest](req)}
	result, err := p.operate(ctx, s, start)
	return result.GetEditJson(), err
}

// Move runs [sdk.Mover.Move].
func (p *Process) Move(ctx context.Context, s *Session, req sdk.MoveRequest) (json.RawMessage, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Move{Move: driverpb.Convert[*driverpb.MoveRequest](req)}
	result, err := p.operate(ctx, s, start)
	return result.GetEditJson(), err
}

// Fix runs [sdk.Fixer.Fix].
func (p *Process) Fix(ctx context.Context, s *Session, params json.RawMessage) (json.RawMessage, error) {
	start := s.start()
	start.Operation = &driverpb.Start_FixJson{FixJson: params}
	result, err := p.operate(ctx, s, start)
	return result.GetEditJson(), err
}

// Format runs [sdk.Formatter.Format].
func (p *Process) Format(ctx context.Context, s *Session, edits []sdk.Edit) (json.RawMessage, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Format{Format: &driverpb.Edits{Edits: driverpb.Convert[[]*driverpb.Edit](edits)}}
	result, err := p.operate(ctx, s, start)
	return result.GetEditJson(), err
}

// Trace runs [sdk.Tracer.Trace].
func (p *Process) Trace(ctx context.Context, s *Session, paths []string) (map[string][]string, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Trace{Trace: &driverpb.Strings{Values: paths}}
	result, err := p.operate(ctx, s, start)
	return result.GetReaders().Map(), err
}

// Checks runs [sdk.CheckLister.Checks].
func (p *Process) Checks(ctx context.Context, s *Session, edited []string) ([]sdk.Check, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Checks{Checks: &driverpb.Strings{Values: edited}}
	result, err := p.operate(ctx, s, start)
	return driverpb.Convert[[]sdk.Check](result.GetChecks().GetChecks()), err
}

// Packages runs [sdk.PackageLister.Packages].
func (p *Process) Packages(ctx context.Context, s *Session) ([]string, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Packages{Packages: true}
	result, err := p.operate(ctx, s, start)
	return result.GetNames().GetValues(), err
}

// Importers runs [sdk.PackageLister.Importers].
func (p *Process) Importers(ctx context.Context, s *Session, gone []string) ([]string, error) {
	start := s.start()
	start.Operation = &driverpb.Start_Importers{Importers: &driverpb.Strings{Values: gone}}
	result, err := p.operate(ctx, s, start)
	return result.GetNames().GetValues(), err
}

func (p *Process) operate(caller context.Context, s *Session, start *driverpb.Start) (*driverpb.Result, error) {
	var requests sync.WaitGroup
	defer requests.Wait()
	ctx, cancel := context.WithCancel(caller)
	defer cancel()
	stream, err := p.driver.Operate(ctx)
	if err != nil {
		return nil, p.failure(caller, err)
	}
	var sendMu sync.Mutex
	send := func(message *driverpb.HostMessage) {
		sendMu.Lock()
		defer sendMu.Unlock()
		_ = stream.Send(message) // Recv tells why
	}
	send(&driverpb.HostMessage{Message: &driverpb.HostMessage_Start{Start: start}})

	var cancels sync.Map
	for {
		message, err := stream.Recv()
		if err != nil {
			return nil, p.failure(caller, err)
		}
		if result := message.GetResult(); result != nil {
			return result, errorFrom(result.GetError())
		}
		request := message.GetRequest()
		if request == nil {
			if cancel, ok := cancels.Load(message.GetCancel()); ok {
				cancel.(context.CancelFunc)()
			}
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		cancels.Store(request.GetId(), cancel)
		requests.Go(func() {
			defer cancel()
			defer cancels.Delete(request.GetId())
			reply := &driverpb.Reply{Id: request.GetId()}
			if err := s.answer(ctx, request, reply); err != nil {
				reply.Reply = &driverpb.Reply_Error{Error: errorTo(err)}
			}
			send(&driverpb.HostMessage{Message: &driverpb.HostMessage_Reply{Reply: reply}})
		})
	}
}

func (p *Process) failure(ctx context.Context, err error) error {
	p.mu.Lock()
	p.suspect = true
	p.mu.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	name := filepath.Base(p.child.path)
	if code := status.Code(err); code != codes.Unavailable && code != codes.Canceled {
		return fmt.Errorf("%s failed: %s", name, status.Convert(err).Message())
	}
	select {
	case <-p.child.exited:
	case <-time.After(pingTimeout):
	}
	return fmt.Errorf("%s stopped%s; the next call restarts it", name, p.lastWords())
}

func (s *Session) answer(ctx context.Context, request *driverpb.Request, reply *driverpb.Reply) error {
	switch r := request.GetRequest().(type) {
	case *driverpb.Request_Files:
		reply.Reply = &driverpb.Reply_Files{Files: &driverpb.Strings{Values: s.Files(r.Files.GetValues())}}
		return nil
	case *driverpb.Request_Search:
		reply.Reply = &driverpb.Reply_Mentions{Mentions: driverpb.NewLists(s.Search(r.Search.GetWords(), r.Search.GetGlobs()))}
		return nil
	case *driverpb.Request_Track:
		changed, err := s.Track(r.Track.GetValues())
		reply.Reply = &driverpb.Reply_Tracked{Tracked: &driverpb.Strings{Values: changed}}
		return err
	case *driverpb.Request_ReadFile:
		content, err := s.Read(r.ReadFile.GetPath(), r.ReadFile.GetLimit())
		reply.Reply = &driverpb.Reply_Text{Text: []byte(content)}
		return err
	case *driverpb.Request_Grant:
		return s.Grant(r.Grant.GetValues())
	case *driverpb.Request_Trust:
		s.Trust(r.Trust.GetValues()...)
		return nil
	case *driverpb.Request_Run:
		out, err := s.Exec(ctx, driverpb.Convert[sdk.Command](r.Run))
		reply.Reply = &driverpb.Reply_Output{Output: driverpb.Convert[*driverpb.Output](out)}
		return err
	}
	if s.Conn == nil {
		return errors.New("the driver addressed a server in an operation that has none")
	}

	switch r := request.GetRequest().(type) {
	case *driverpb.Request_Call:
		result, err := s.Conn.Call(ctx, r.Call.GetMethod(), paramsFrom(r.Call))
		reply.Reply = &driverpb.Reply_ResultJson{ResultJson: result}
		return err
	case *driverpb.Request_Notify:
		return s.Conn.Notify(r.Notify.GetMethod(), paramsFrom(r.Notify))
	case *driverpb.Request_Open:
		document, err := s.Conn.Open(r.Open.GetPath(), lsp.Opening{Mode: lsp.Mode(r.Open.GetMode()), Extra: r.Open.GetExtraJson(), Suffix: r.Open.GetSuffix()})
		reply.Reply = &driverpb.Reply_Document{Document: driverpb.Convert[*driverpb.Document](document)}
		return err
	case *driverpb.Request_Close:
		return s.Conn.CloseDocument(r.Close)
	case *driverpb.Request_Status:
		status := s.Conn.Status()
		if !r.Status.GetBrief() {
			status.Open = s.Conn.Documents()
		}
		reply.Reply = &driverpb.Reply_Status{Status: driverpb.Convert[*driverpb.Status](status)}
		return nil
	case *driverpb.Request_Await:
		n, err := s.Conn.Await(ctx, sdk.Cursor(r.Await.GetAfter()), r.Await.GetMethods())
		reply.Reply = &driverpb.Reply_Notification{Notification: driverpb.Convert[*driverpb.Notification](n)}
		return err
	case *driverpb.Request_Published:
		files := driverpb.Convert[[]*driverpb.Publication](s.Conn.Published(r.Published.GetValues()))
		reply.Reply = &driverpb.Reply_Published{Published: &driverpb.Publications{Files: files}}
		return nil
	}
	return errors.New("the driver needs a newer houston-lsp")
}
