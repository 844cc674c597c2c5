package npm

import "github.com/houstonlsp/houston-lsp/sdk"

// Install returns the command that installs some packages. None of a server's needs a script to run.
func Install(packages ...string) sdk.Install {
	command := []string{"npm", "install", "--prefix", "$DIR", "--ignore-scripts", "--no-audit", "--no-fund"}
	return sdk.Install{Command: append(command, packages...), Programs: "node_modules/.bin"}
}

// Silencers are those of TypeScript, also in components.
var Silencers = sdk.Silencers{
	Near:   `@ts-ignore|@ts-expect-error|\bas (any|never|unknown as)\b|<any>|:\s*any\b|(eslint-disable|biome-ignore|svelte-ignore|@vue-ignore)[\w-]*`,
	Wide:   `@ts-nocheck|"(noCheck|skipLibCheck)"\s*:\s*true|"(strict\w*|noImplicit\w+|noUn\w+|checkJs|exactOptional\w+)"\s*:\s*false|"exclude"\s*:\s*\[[^\]]*\]`,
	Strict: `"(strict\w*|noImplicit\w+|noUn\w+|checkJs|exactOptional\w+)"\s*:\s*true`,
}
