// Command houston-lsp-driver-yaml is a complete driver for yaml-language-server.
package main

import (
	"context"
	"encoding/json"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const install = "npm install --global yaml-language-server"

type driver struct{}

func (driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	return []sdk.Language{{
		ID:          "yaml",
		Extensions:  map[string]string{".yaml": "yaml", ".yml": "yaml"},
		InstallHint: install,
	}}, nil
}

func (driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	d := s.Find(ctx, req, sdk.Search{
		Places: sdk.OnPath("yaml-language-server"),
		Probe:  func(program string) sdk.Command { return sdk.Command{Args: []string{program, "--version"}} },
		Fix:    install,
	})
	if d.Server != nil {
		d.Server.Command = append(d.Server.Command, "--stdio")
		// There is no network in the sandbox to fetch schemas from.
		d.Server.Settings = json.RawMessage(`{"yaml": {"validate": true, "schemaStore": {"enable": false}}}`)
	}
	return d, nil
}

func main() { sdk.Serve(driver{}) }
