package sdk

import (
	"errors"

	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

func errorFrom(e *driverpb.Error) error {
	switch {
	case e == nil:
		return nil
	case e.Code != nil:
		return &ResponseError{Code: int(e.GetCode()), Message: e.GetMessage()}
	}
	return errors.New(e.GetMessage())
}

func errorTo(err error) *driverpb.Error {
	e := &driverpb.Error{Message: driverpb.Valid(err.Error()), Restart: errors.Is(err, ErrRestart)}
	if response, ok := errors.AsType[*ResponseError](err); ok {
		e.Code = new(int32(response.Code))
	}
	return e
}

func sessionFrom(start *driverpb.Start) *Session {
	s := &Session{
		Language: start.GetLanguage(), Project: start.GetProject(), Origin: start.GetOrigin(),
		Home: start.GetHome(), Cache: start.GetCache(), Root: start.GetRoot(),
		Server: driverpb.Convert[Server](start.GetServer()), Capabilities: start.GetCapabilitiesJson(),
		options: start.GetOptionsJson(), plainExtensions: start.GetPlainExtensions(), overrides: map[string]*driverpb.Text{},
	}
	s.Changes = driverpb.Convert[[]Change](start.GetChanges())
	for _, text := range start.GetOverrides() {
		s.overrides[text.GetPath()] = text
	}
	return s
}
