package sdk

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

// This file is the driver's half of the adapter between wire types and ours.

func convert[From, To any](list []From, one func(From) To) []To {
	var out []To
	for _, item := range list {
		out = append(out, one(item))
	}
	return out
}

// valid guards text that may quote a program's output: protobuf rejects bad UTF-8.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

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
	e := &driverpb.Error{Message: valid(err.Error()), Restart: errors.Is(err, ErrRestart)}
	if response, ok := errors.AsType[*ResponseError](err); ok {
		e.Code = new(int32(response.Code))
	}
	return e
}

func sessionFrom(start *driverpb.Start) *Session {
	s := &Session{
		Language: start.GetLanguage(), Project: start.GetProject(), Origin: start.GetOrigin(),
		Home: start.GetHome(), Cache: start.GetCache(), Root: start.GetRoot(),
		Server: serverFrom(start.GetServer()), Capabilities: start.GetCapabilitiesJson(),
		options: start.GetOptionsJson(), plainExtensions: start.GetPlainExtensions(), overrides: map[string]*driverpb.Text{},
	}
	for _, c := range start.GetChanges() {
		s.Changes = append(s.Changes, Change{c.GetPath(), ChangeKind(c.GetKind())})
	}
	for _, text := range start.GetOverrides() {
		s.overrides[text.GetPath()] = text
	}
	return s
}

func entryFrom(e *driverpb.Entry) Entry {
	return Entry{
		ID: e.GetId(), Command: e.GetCommand(), Args: e.GetArgs(), Extensions: e.GetExtensions(),
		LanguageID: e.GetLanguageId(), RootMarkers: e.GetRootMarkers(), Env: e.GetEnv(),
		InitializationOptions: e.GetInitializationOptionsJson(), Settings: e.GetSettingsJson(),
	}
}

func languageTo(l Language) *driverpb.Language {
	return &driverpb.Language{
		Id: l.ID, Extensions: l.Extensions, RootMarkers: l.RootMarkers, Manifests: l.Manifests, Inputs: l.Inputs,
		SkipDirs: l.SkipDirs, SkipMarkers: l.SkipMarkers, InstallHint: l.InstallHint,
		Variables: l.Variables, Checker: l.Checker, FromSettings: l.FromSettings, Reads: l.Reads, UsedIn: l.UsedIn, OnlyUtf8: l.OnlyUTF8,
		Toolchains: l.Toolchains, Signature: l.Signature,
		Capabilities: &driverpb.Capabilities{Queries: l.Capabilities.Queries, Packages: l.Capabilities.Packages},
	}
}

func discoverFrom(r *driverpb.DiscoverRequest) DiscoverRequest {
	req := DiscoverRequest{Path: r.GetPath(), Verify: r.GetVerify()}
	if r.GetEntry() != nil {
		req.Entry = new(entryFrom(r.GetEntry()))
	}
	return req
}

func discoveryTo(d Discovery) *driverpb.Discovery {
	out := &driverpb.Discovery{Root: d.Root, Broken: valid(d.Broken), Fix: d.Fix, Searched: d.Searched, Coverage: valid(d.Coverage), Configured: d.Configured}
	out.Gaps = convert(d.Gaps, func(g Gap) *driverpb.Gap { return &driverpb.Gap{Problem: valid(g.Problem), Fix: valid(g.Fix)} })
	if s := d.Server; s != nil {
		out.Server = &driverpb.Server{
			Name: s.Name, Version: valid(s.Version), Command: s.Command, Env: s.Env,
			CapabilitiesJson: s.Capabilities, InitializationOptionsJson: s.InitializationOptions, SettingsJson: s.Settings,
			Read: s.Read, Watch: s.Watch, HomeFiles: s.HomeFiles, HomeLinks: s.HomeLinks,
			Standalone: s.Standalone, SeesUnsaved: s.SeesUnsaved, Tombstone: s.Tombstone, AsksForSettings: s.AsksForSettings,
			DriverShows: s.DriverShows,
		}
	}
	return out
}

func serverFrom(s *driverpb.Server) Server {
	return Server{
		Name: s.GetName(), Version: s.GetVersion(), Command: s.GetCommand(), Env: s.GetEnv(),
		Capabilities: s.GetCapabilitiesJson(), InitializationOptions: s.GetInitializationOptionsJson(), Settings: s.GetSettingsJson(),
		Read: s.GetRead(), Watch: s.GetWatch(), HomeFiles: s.GetHomeFiles(), HomeLinks: s.GetHomeLinks(),
		Standalone: s.GetStandalone(), SeesUnsaved: s.GetSeesUnsaved(), Tombstone: s.GetTombstone(), AsksForSettings: s.GetAsksForSettings(),
		DriverShows: s.GetDriverShows(),
	}
}

func diagnoseFrom(r *driverpb.DiagnoseRequest) DiagnoseRequest {
	return DiagnoseRequest{
		Files: r.GetFiles(),
		Edits: convert(r.GetEdits(), func(e *driverpb.Edit) Edit {
			return Edit{e.GetPath(), e.GetBefore(), e.GetCreated(), e.GetDeleted()}
		}),
		DependentsTimeout: time.Duration(r.GetDependentsTimeoutMs()) * time.Millisecond,
		Dependents:        r.GetDependents(),
		Quick:             r.GetQuick(),
	}
}

func verdictTo(v Verdict) *driverpb.Verdict {
	return &driverpb.Verdict{
		Rest: driverpb.State(v.Rest), RestUnknown: v.RestUnknown, Batch: int32(min(v.Batch, math.MaxInt32)), Missing: missingTo(v.Missing),
		Names: convert(v.Names, valid), Notices: convert(v.Notices, valid), Widened: v.Widened,
		Later: &driverpb.Later{Files: v.Later.Files, Errors: v.Later.Errors},
		Files: convert(v.Files, func(f FileVerdict) *driverpb.FileVerdict {
			return &driverpb.FileVerdict{
				Path: valid(f.Path), State: driverpb.State(f.State), Reason: valid(f.Reason), Uncovered: valid(f.Uncovered),
				Diagnostics: convert(f.Diagnostics, diagnosticTo), Unaffected: f.Unaffected,
			}
		}),
	}
}

func diagnosticTo(d Diagnostic) *driverpb.Diagnostic {
	return &driverpb.Diagnostic{
		Start:    &driverpb.Position{Line: int64(d.Start.Line), Character: int64(d.Start.Character)},
		Severity: int32(d.Severity), Code: valid(d.Code), Source: valid(d.Source), Message: valid(d.Message),
	}
}

func missingTo(m Missing) *driverpb.Missing {
	return &driverpb.Missing{Names: convert(m.Names, valid), Fix: m.Fix}
}

func positionFrom(p *driverpb.Position) Position {
	return Position{int(p.GetLine()), int(p.GetCharacter())}
}

func prepareFrom(r *driverpb.PrepareRequest) PrepareRequest {
	return PrepareRequest{r.GetMethod(), r.GetPath(), positionFrom(r.GetPosition()), r.GetSymbol()}
}

func readinessTo(r Readiness) *driverpb.Readiness {
	return &driverpb.Readiness{Incomplete: valid(r.Incomplete), Missing: missingTo(r.Missing), Resolved: r.Resolved}
}

func renameFrom(r *driverpb.RenameRequest) RenameRequest {
	return RenameRequest{r.GetPath(), positionFrom(r.GetPosition()), r.GetSymbol(), r.GetNewName(), r.GetAllowIncomplete()}
}

func documentFrom(d *driverpb.Document) Document {
	return Document{d.GetPath(), int(d.GetVersion()), Cursor(d.GetSent())}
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
