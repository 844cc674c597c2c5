package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

// Serve runs a driver until the host is done with it. Call it from main.
// What the driver writes to standard error reaches the host's debug log.
func Serve(d Driver) {
	if os.Getenv(driverpb.CookieKey) == driverpb.CookieValue {
		go exitWithHost()
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion:  driverpb.ProtocolVersion,
			MagicCookieKey:   driverpb.CookieKey,
			MagicCookieValue: driverpb.CookieValue,
		},
		Plugins: plugin.PluginSet{driverpb.PluginName: &service{driver: d, memories: map[uint64]*memory{}}},
		Logger:  hclog.New(&hclog.LoggerOptions{Level: hclog.Warn, JSONFormat: true}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(driverpb.MaxMessageSize))...)
		},
	})
}

// exitWithHost makes up for go-plugin, whose plugins outlive a killed host.
func exitWithHost() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	if dir := os.Getenv(plugin.EnvUnixSocketDir); dir != "" {
		_ = os.RemoveAll(dir)
	}
	os.Exit(0)
}

// A memory is what the driver keeps of one run of a server.
type memory struct {
	sync.Map

	// Held by the operation in hand. The host does not wait for one that it has cancelled to return.
	turn sync.Mutex
}

// A service adapts a Driver to go-plugin and gRPC.
type service struct {
	plugin.NetRPCUnsupportedPlugin
	driverpb.UnimplementedDriverServer
	driver Driver

	mu       sync.Mutex
	memories map[uint64]*memory
}

func (v *service) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	driverpb.RegisterDriverServer(server, v)
	return nil
}

func (*service) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}

func (v *service) Describe(ctx context.Context, req *driverpb.DescribeRequest) (*driverpb.DescribeResponse, error) {
	languages, err := v.driver.Describe(ctx, driverpb.Convert[DescribeRequest](req))
	return &driverpb.DescribeResponse{Languages: driverpb.Convert[[]*driverpb.Language](languages)}, err
}

func (v *service) Operate(stream driverpb.Driver_OperateServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	start := first.GetStart()
	s := sessionFrom(start)
	s.link, s.memory = newLink(stream), v.recall(start)
	s.memory.turn.Lock()
	defer s.memory.turn.Unlock()

	result := &driverpb.Result{}
	if err := v.dispatch(stream.Context(), s, start, result); err != nil {
		result.Result = &driverpb.Result_Error{Error: errorTo(err)}
	}
	return s.link.send(&driverpb.DriverMessage{Message: &driverpb.DriverMessage_Result{Result: result}})
}

func (v *service) recall(start *driverpb.Start) *memory {
	v.mu.Lock()
	defer v.mu.Unlock()
	// The list may be older than a run that another operation has just begun.
	newest := slices.Max(append(start.GetLiveRuns(), start.GetRun()))
	maps.DeleteFunc(v.memories, func(run uint64, _ *memory) bool {
		return run < newest && !slices.Contains(start.GetLiveRuns(), run)
	})
	if start.GetRun() == 0 {
		return &memory{}
	}
	if v.memories[start.GetRun()] == nil {
		v.memories[start.GetRun()] = &memory{}
	}
	return v.memories[start.GetRun()]
}

func (v *service) dispatch(ctx context.Context, s *Session, start *driverpb.Start, result *driverpb.Result) (err error) {
	defer func() {
		if p := recover(); p != nil {
			debug.PrintStack()
			err = fmt.Errorf("the %s driver panicked: %v", s.Language, p)
		}
	}()
	diagnose, prepare, rename, move, fix := Diagnose, Prepare, Rename, Move, Fix
	if d, ok := v.driver.(Diagnoser); ok {
		diagnose = d.Diagnose
	}
	if d, ok := v.driver.(Preparer); ok {
		prepare = d.Prepare
	}
	if d, ok := v.driver.(Renamer); ok {
		rename = d.Rename
	}
	if d, ok := v.driver.(Mover); ok {
		move = d.Move
	}
	if d, ok := v.driver.(Fixer); ok {
		fix = d.Fix
	}

	switch op := start.GetOperation().(type) {
	case *driverpb.Start_Discover:
		discovery, err := v.driver.Discover(ctx, s, driverpb.Convert[DiscoverRequest](op.Discover))
		result.Result = &driverpb.Result_Discovery{Discovery: driverpb.Convert[*driverpb.Discovery](discovery)}
		return err
	case *driverpb.Start_Diagnose:
		verdict, err := diagnose(ctx, s, driverpb.Convert[DiagnoseRequest](op.Diagnose))
		result.Result = &driverpb.Result_Verdict{Verdict: driverpb.Convert[*driverpb.Verdict](verdict)}
		return err
	case *driverpb.Start_Prepare:
		readiness, err := prepare(ctx, s, driverpb.Convert[PrepareRequest](op.Prepare))
		result.Result = &driverpb.Result_Readiness{Readiness: driverpb.Convert[*driverpb.Readiness](readiness)}
		return err
	case *driverpb.Start_Rename:
		edit, err := rename(ctx, s, driverpb.Convert[RenameRequest](op.Rename))
		result.Result = &driverpb.Result_EditJson{EditJson: edit}
		return err
	case *driverpb.Start_Move:
		edit, err := move(ctx, s, driverpb.Convert[MoveRequest](op.Move))
		result.Result = &driverpb.Result_EditJson{EditJson: edit}
		return err
	case *driverpb.Start_FixJson:
		actions, err := fix(ctx, s, op.FixJson)
		result.Result = &driverpb.Result_EditJson{EditJson: actions}
		return err
	case *driverpb.Start_Format:
		formatter, ok := v.driver.(Formatter)
		if !ok {
			return errors.New("the driver sets Capabilities.Formats, and has no method Format")
		}
		edit, err := formatter.Format(ctx, s, driverpb.Convert[[]Edit](op.Format.GetEdits()))
		result.Result = &driverpb.Result_EditJson{EditJson: edit}
		return err
	case *driverpb.Start_Trace:
		if d, ok := v.driver.(Tracer); ok {
			readers, err := d.Trace(ctx, s, op.Trace.GetValues())
			result.Result = &driverpb.Result_Readers{Readers: driverpb.NewLists(readers)}
			return err
		}
	case *driverpb.Start_Checks:
		if d, ok := v.driver.(CheckLister); ok {
			checks, err := d.Checks(ctx, s, op.Checks.GetValues())
			result.Result = &driverpb.Result_Checks{Checks: &driverpb.Checks{Checks: driverpb.Convert[[]*driverpb.Check](checks)}}
			return err
		}
	case *driverpb.Start_Packages:
		if d, ok := v.driver.(PackageLister); ok {
			packages, err := d.Packages(ctx, s)
			result.Result = &driverpb.Result_Names{Names: &driverpb.Strings{Values: driverpb.Convert[[]string](packages)}}
			return err
		}
	case *driverpb.Start_Importers:
		if d, ok := v.driver.(PackageLister); ok {
			importers, err := d.Importers(ctx, s, op.Importers.GetValues())
			result.Result = &driverpb.Result_Names{Names: &driverpb.Strings{Values: importers}}
			return err
		}
	}
	return errors.New("the driver does not know this operation; build it with a newer sdk")
}
