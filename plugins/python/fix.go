package python

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

var undefinedName = regexp.MustCompile(`^"(\w+)" is not defined`)

// Fix implements [sdk.Fixer]. pyright offers imports only from the modules that it has read, so it is first shown those that define the name.
func (Driver) Fix(ctx context.Context, s *sdk.Session, params json.RawMessage) (json.RawMessage, error) {
	var request struct {
		Context struct{ Diagnostics []struct{ Message string } }
	}
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, err
	}
	for _, d := range request.Context.Diagnostics {
		if name := undefinedName.FindStringSubmatch(d.Message); name != nil {
			if err := readDefiners(ctx, s, name[1]); err != nil {
				return nil, err
			}
		}
	}
	return sdk.Fix(ctx, s, params)
}

// readDefiners has the server read the modules that define a name at their top level.
func readDefiners(ctx context.Context, s *sdk.Session, name string) error {
	mentions, err := s.Search(ctx, []string{name})
	if err != nil {
		return err
	}
	defines := regexp.MustCompile(`(?m)^((async +)?def|class|type) +` + name + `\b|^` + name + ` *[:=]`)
	for _, path := range slices.Sorted(maps.Keys(mentions)) {
		if content, _ := s.ReadFile(path); !defines.Match(content) {
			continue
		}
		if _, err := s.Open(ctx, path); err != nil {
			return err
		}
		document := map[string]any{"textDocument": map[string]string{"uri": sdk.URI(path)}}
		if err := s.Call(ctx, "textDocument/diagnostic", document, new(json.RawMessage)); err != nil {
			return err
		}
	}
	return nil
}
