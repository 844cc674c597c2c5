// Package generic is the driver for the servers that users define in the
// lspServers setting. It knows nothing of them, so it relies on the SDK's stock methods.
package generic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Driver serves one language for each entry of the settings.
type Driver struct{}

// Describe implements [sdk.Driver].
func (Driver) Describe(_ context.Context, req sdk.DescribeRequest) ([]sdk.Language, error) {
	var languages []sdk.Language
	for _, entry := range req.Entries {
		extensions := map[string]string{}
		for _, extension := range entry.Extensions {
			extensions[extension] = cmp.Or(entry.LanguageID, strings.TrimPrefix(extension, "."))
		}
		languages = append(languages, sdk.Language{
			ID: entry.ID, Extensions: extensions, RootMarkers: entry.RootMarkers, FromSettings: true,
			Programs:    []string{filepath.Base(entry.Command), "node", "python3"}, // it may be a script
			InstallHint: fmt.Sprintf("install %s, or correct the command of the lspServers entry %q; arguments go in args", entry.Command, entry.ID),
		})
	}
	return languages, nil
}

// Discover implements [sdk.Driver].
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	entry := req.Entry
	if entry == nil {
		return sdk.Discovery{}, errors.New("the settings have no entry for " + s.Language)
	}
	search := sdk.Search{Places: []string{entry.Command}, Fix: fmt.Sprintf("correct the command of the lspServers entry %q", entry.ID)}
	if filepath.Base(entry.Command) == entry.Command {
		search.Places = sdk.OnPath(entry.Command)
	} else if !filepath.IsAbs(entry.Command) {
		search.Places = []string{filepath.Join(s.Origin, entry.Command)}
	}
	d := s.Find(ctx, req, search)
	d.Root = s.Nearest(req.Path, entry.RootMarkers...)
	if d.Server == nil {
		return d, nil
	}
	places := strings.NewReplacer("${home}", s.Home, "${root}", cmp.Or(d.Root, s.Project))
	for _, arg := range entry.Args {
		d.Server.Command = append(d.Server.Command, places.Replace(arg))
	}
	d.Server.Env = map[string]string{}
	for name, value := range entry.Env {
		d.Server.Env[name] = places.Replace(value)
	}
	d.Server.InitializationOptions, d.Server.Settings = entry.InitializationOptions, entry.Settings
	if len(entry.Args) > 0 && !strings.HasPrefix(entry.Args[0], "-") {
		d.Server.Name = entry.ID // the program may be only an interpreter
	}
	d.Server.Read = namedPaths(s, cmp.Or(d.Root, s.Project), *d.Server)
	if !req.Verify {
		return d, nil
	}
	if err := s.Trust(ctx, append(d.Server.Read, d.Server.Command[0])...); err != nil {
		return d, err
	}
	if err := handshake(ctx, s, d); err != nil {
		return sdk.Discovery{Root: d.Root, Searched: d.Searched, Broken: fmt.Sprintf("%s does not run: %v", entry.Command, err), Fix: search.Fix}, nil
	}
	return d, nil
}

// handshake stands in for a version flag, which we can't know: a server that
// works answers initialize, or at least ends well when its input does.
func handshake(ctx context.Context, s *sdk.Session, d sdk.Discovery) error {
	const patience = 3 * time.Second
	const template = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"processId":null,"rootUri":%q,"capabilities":{}}}`
	request := fmt.Sprintf(template, sdk.URI(cmp.Or(d.Root, s.Project)))
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out, err := s.Run(limited, sdk.Command{
		Args: d.Server.Command, Dir: d.Root, Env: d.Server.Env,
		Stdin: fmt.Appendf(nil, "Content-Length: %d\r\n\r\n%s", len(request), request),
	})
	switch {
	case limited.Err() != nil: // it runs, and ignores the end of its input
		return ctx.Err()
	case err != nil:
		return err
	case bytes.Contains(out.Stdout, []byte("Content-Length")):
		return refusal(out.Stdout)
	case len(bytes.TrimSpace(out.Stdout)) > 0:
		printed := []rune(strings.Join(strings.Fields(string(out.Stdout)), " "))
		return fmt.Errorf("it prints %q in place of the protocol; it may need an argument such as --stdio", string(printed[:min(len(printed), 200)]))
	// Many servers take the end of input without a shutdown for a reason to exit with 1, in silence.
	case out.ExitCode == 0 || out.ExitCode == 1 && len(out.Stderr) == 0:
		return nil
	}
	return out.Failure()
}

// Servers on vscode-jsonrpc say this if they log while they start, since their input has ended by then.
var endOfInput = regexp.MustCompile(`Connection is (closed|disposed)|connection got disposed`)

// refusal returns the error with which a server answered initialize, or nil.
func refusal(stdout []byte) error {
	for part := range bytes.SplitSeq(stdout, []byte("\r\n\r\n")) {
		var answer struct{ Error struct{ Message string } }
		if json.NewDecoder(bytes.NewReader(part)).Decode(&answer) == nil && answer.Error.Message != "" && !endOfInput.MatchString(answer.Error.Message) {
			return errors.New("it refuses to initialize: " + answer.Error.Message)
		}
	}
	return nil
}
