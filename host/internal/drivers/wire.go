package drivers

import (
	"encoding/json"
	"errors"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

func errorTo(err error) *driverpb.Error {
	if response, ok := errors.AsType[*sdk.ResponseError](err); ok {
		return &driverpb.Error{Message: driverpb.Valid(response.Message), Code: new(int32(response.Code))}
	}
	return &driverpb.Error{Message: driverpb.Valid(err.Error())}
}

func errorFrom(e *driverpb.Error) error {
	switch {
	case e == nil:
		return nil
	case e.GetRestart():
		return sdk.ErrRestart
	case e.Code != nil:
		return &sdk.ResponseError{Code: int(e.GetCode()), Message: e.GetMessage()}
	}
	return errors.New(e.GetMessage())
}

func (s *Session) start() *driverpb.Start {
	server := s.Server
	server.HomeFiles, server.HomeLinks = nil, nil // they can be large, and the driver made them
	start := &driverpb.Start{
		Language: s.Language, Project: s.Project, Origin: s.Origin, Root: s.Root, Home: s.Home, Cache: s.Cache,
		Server: driverpb.Convert[*driverpb.Server](server), Run: s.Run, LiveRuns: s.LiveRuns, OptionsJson: s.Options, PlainExtensions: s.PlainExtensions,
		Changes: driverpb.Convert[[]*driverpb.Change](s.Changes),
	}
	if s.Conn != nil {
		start.CapabilitiesJson = s.Conn.Capabilities()
	}
	for path, content := range s.View {
		override := &driverpb.Text{Path: path, Absent: content == nil}
		if content != nil {
			override.Text = []byte(*content)
		}
		start.Overrides = append(start.Overrides, override)
	}
	return start
}

func paramsFrom(m *driverpb.Message) any {
	if len(m.GetParamsJson()) == 0 {
		return nil
	}
	return json.RawMessage(m.GetParamsJson())
}
