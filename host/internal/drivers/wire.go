package drivers

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/lsp"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

// This file is the host's half of the adapter between wire types and those of package sdk.

func convert[From, To any](list []From, one func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = one(item)
	}
	return out
}

// valid guards text from a server: protobuf rejects bad UTF-8.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func errorTo(err error) *driverpb.Error {
	if response, ok := errors.AsType[*sdk.ResponseError](err); ok {
		return &driverpb.Error{Message: valid(response.Message), Code: new(int32(response.Code))}
	}
	return &driverpb.Error{Message: valid(err.Error())}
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
	start := &driverpb.Start{
		Language: s.Language, Project: s.Project, Origin: s.Origin, Root: s.Root, Home: s.Home, Cache: s.Cache,
		Server: serverTo(s.Server), Run: s.Run, LiveRuns: s.LiveRuns, OptionsJson: s.Options, PlainExtensions: s.PlainExtensions,
		Changes: convert(s.Changes, func(c sdk.Change) *driverpb.Change { return &driverpb.Change{Path: c.Path, Kind: int32(c.Kind)} }),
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

func entryTo(e sdk.Entry) *driverpb.Entry {
	return &driverpb.Entry{
		Id: e.ID, Command: e.Command, Args: e.Args, Extensions: e.Extensions, LanguageId: e.LanguageID,
		RootMarkers: e.RootMarkers, InitializationOptionsJson: e.InitializationOptions, SettingsJson: e.Settings, Env: e.Env,
	}
}

func languageFrom(l *driverpb.Language) sdk.Language {
	return sdk.Language{
		ID: l.GetId(), Extensions: l.GetExtensions(), RootMarkers: l.GetRootMarkers(), Manifests: l.GetManifests(),
		Inputs: l.GetInputs(), SkipDirs: l.GetSkipDirs(), SkipMarkers: l.GetSkipMarkers(), InstallHint: l.GetInstallHint(),
		Variables: l.GetVariables(), Checker: l.GetChecker(), FromSettings: l.GetFromSettings(), Reads: l.GetReads(), UsedIn: l.GetUsedIn(), OnlyUTF8: l.GetOnlyUtf8(),
		Toolchains: l.GetToolchains(), Signature: l.GetSignature(),
		Capabilities: sdk.Capabilities{Queries: l.GetCapabilities().GetQueries(), Packages: l.GetCapabilities().GetPackages()},
	}
}

func discoverTo(req sdk.DiscoverRequest) *driverpb.DiscoverRequest {
	out := &driverpb.DiscoverRequest{Path: req.Path, Verify: req.Verify}
	if req.Entry != nil {
		out.Entry = entryTo(*req.Entry)
	}
	return out
}

func discoveryFrom(d *driverpb.Discovery) sdk.Discovery {
	out := sdk.Discovery{Root: d.GetRoot(), Broken: d.GetBroken(), Fix: d.GetFix(), Searched: d.GetSearched(), Coverage: d.GetCoverage(), Configured: d.GetConfigured()}
	out.Gaps = convert(d.GetGaps(), func(g *driverpb.Gap) sdk.Gap { return sdk.Gap{Problem: g.GetProblem(), Fix: g.GetFix()} })
	if s := d.GetServer(); s != nil {
		out.Server = &sdk.Server{
			Name: s.GetName(), Version: s.GetVersion(), Command: s.GetCommand(), Env: s.GetEnv(),
			Capabilities: s.GetCapabilitiesJson(), InitializationOptions: s.GetInitializationOptionsJson(), Settings: s.GetSettingsJson(),
			Read: s.GetRead(), Watch: s.GetWatch(), HomeFiles: s.GetHomeFiles(), HomeLinks: s.GetHomeLinks(),
			Standalone: s.GetStandalone(), SeesUnsaved: s.GetSeesUnsaved(), Tombstone: s.GetTombstone(), AsksForSettings: s.GetAsksForSettings(),
			DriverShows: s.GetDriverShows(),
		}
	}
	return out
}

// serverTo leaves out the home's files, which can be large and which the driver made.
func serverTo(s sdk.Server) *driverpb.Server {
	return &driverpb.Server{
		Name: s.Name, Version: s.Version, Command: s.Command, Env: s.Env,
		CapabilitiesJson: s.Capabilities, InitializationOptionsJson: s.InitializationOptions, SettingsJson: s.Settings,
		Read: s.Read, Watch: s.Watch, Standalone: s.Standalone, SeesUnsaved: s.SeesUnsaved, Tombstone: s.Tombstone,
		DriverShows:     s.DriverShows,
		AsksForSettings: s.AsksForSettings,
	}
}

func diagnoseTo(req sdk.DiagnoseRequest) *driverpb.DiagnoseRequest {
	return &driverpb.DiagnoseRequest{
		Files: req.Files, DependentsTimeoutMs: req.DependentsTimeout.Milliseconds(), Dependents: req.Dependents, Quick: req.Quick,
		Edits: convert(req.Edits, func(e sdk.Edit) *driverpb.Edit {
			return &driverpb.Edit{Path: e.Path, Before: e.Before, Created: e.Created, Deleted: e.Deleted}
		}),
	}
}

func verdictFrom(v *driverpb.Verdict) sdk.Verdict {
	return sdk.Verdict{
		Rest: sdk.State(v.GetRest()), RestUnknown: v.GetRestUnknown(), Batch: int(v.GetBatch()), Missing: missingFrom(v.GetMissing()),
		Names: v.GetNames(), Notices: v.GetNotices(), Widened: v.GetWidened(),
		Later: sdk.Later{Files: v.GetLater().GetFiles(), Errors: v.GetLater().GetErrors()},
		Files: convert(v.GetFiles(), func(f *driverpb.FileVerdict) sdk.FileVerdict {
			return sdk.FileVerdict{
				Path: f.GetPath(), State: sdk.State(f.GetState()), Reason: f.GetReason(), Uncovered: f.GetUncovered(),
				Diagnostics: convert(f.GetDiagnostics(), diagnosticFrom), Unaffected: f.GetUnaffected(),
			}
		}),
	}
}

func diagnosticFrom(d *driverpb.Diagnostic) sdk.Diagnostic {
	return sdk.Diagnostic{
		Start:    sdk.Position{Line: max(0, int(d.GetStart().GetLine())), Character: max(0, int(d.GetStart().GetCharacter()))},
		Severity: sdk.Severity(d.GetSeverity()), Code: d.GetCode(), Source: d.GetSource(), Message: d.GetMessage(),
	}
}

func missingFrom(m *driverpb.Missing) sdk.Missing {
	return sdk.Missing{Names: m.GetNames(), Fix: m.GetFix()}
}

func positionTo(p sdk.Position) *driverpb.Position {
	return &driverpb.Position{Line: int64(p.Line), Character: int64(p.Character)}
}

func paramsFrom(m *driverpb.Message) any {
	if len(m.GetParamsJson()) == 0 {
		return nil
	}
	return json.RawMessage(m.GetParamsJson())
}

func documentTo(d sdk.Document) *driverpb.Document {
	return &driverpb.Document{Path: d.Path, Version: int32(d.Version), Sent: uint64(d.Sent)}
}

func statusTo(s sdk.Status) *driverpb.Status {
	return &driverpb.Status{
		Cursor: uint64(s.Cursor), Open: convert(s.Open, documentTo),
		Working: convert(s.Working, valid), Registered: s.Registered, Versioned: s.Versioned,
	}
}

func publicationTo(p lsp.Publication) *driverpb.Publication {
	return &driverpb.Publication{Path: valid(p.Path), Version: int32(p.Version), Cursor: uint64(p.Cursor), DiagnosticsJson: p.Diagnostics}
}

func listsFrom(lists *driverpb.Lists) map[string][]string {
	byPath := map[string][]string{}
	for path, list := range lists.GetByPath() {
		byPath[path] = list.GetValues()
	}
	return byPath
}

func listsTo(byPath map[string][]string) *driverpb.Lists {
	lists := &driverpb.Lists{ByPath: map[string]*driverpb.Strings{}}
	for path, values := range byPath {
		lists.ByPath[path] = &driverpb.Strings{Values: values}
	}
	return lists
}
