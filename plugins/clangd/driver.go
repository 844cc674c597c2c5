// Package clangd is the driver for C and C++.
package clangd

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/queries"
)

const installHint = "install clangd: apt install clangd, dnf install clang-tools-extra or brew install llvm"

var (
	sourceExtensions = []string{".c", ".cc", ".cpp", ".cxx", ".c++"}
	headerExtensions = []string{".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tcc", ".tpp"}

	// Other languages use these names too, so they are followed but not claimed.
	fragmentGlobs = []string{"*.inc", "*.def"}

	graphGlobs = slices.Concat(globsOf(sourceExtensions), globsOf(headerExtensions), fragmentGlobs)

	// Files of these kinds include C headers or call C functions, and clangd is not asked about them.
	otherUsers = []string{"*.m", "*.mm", "*.cu", "*.cuh", "*.ino", "*.S", "*.s", "*.asm", "*.y", "*.l", "*.pyx", "*.pxd"}

	flagFiles = []string{databaseName, flagsName, configName, "*.rsp"}

	// These add to the folders in which a compiler looks for headers.
	searchVariables = []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT", "INCLUDE"}

	// These tell a build tool how to compile.
	buildVariables = []string{"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE", "PKG_CONFIG_PATH"}
)

// options are what the user can set under languages.clangd.
type options struct {
	Flags     []string `json:"flags"` // added to every command
	CMakeArgs []string `json:"cmakeArgs"`
	MakeArgs  []string `json:"makeArgs"`
}

// globsOf matches extensions in either case, as the host does.
func globsOf(extensions []string) (globs []string) {
	for _, extension := range extensions {
		globs = append(globs, "*"+extension, "*"+strings.ToUpper(extension))
	}
	return globs
}

// environment returns the user's variables that bear on compiling.
func environment() map[string]string {
	env := map[string]string{}
	for _, name := range slices.Concat(searchVariables, buildVariables) {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	return env
}

func isSource(path string) bool {
	return slices.Contains(sourceExtensions, strings.ToLower(filepath.Ext(path)))
}

func isHeader(path string) bool {
	return slices.Contains(headerExtensions, strings.ToLower(filepath.Ext(path)))
}

func isC(path string) bool { return filepath.Ext(path) == ".c" }

func isFlagFile(path string) bool {
	return slices.Contains(flagFiles, filepath.Base(path)) || filepath.Ext(path) == ".rsp"
}

func isManifest(path string) bool { return isFlagFile(path) || isBuildFile(path) }

// Driver is the C and C++ driver.
type Driver struct{}

// Describe implements [sdk.Driver].
func (Driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	extensions := map[string]string{}
	for _, extension := range slices.Concat(sourceExtensions, headerExtensions) {
		extensions[extension] = "cpp"
	}
	extensions[".c"], extensions[".h"] = "c", "c"
	vouched := queries.All(queries.Move)
	vouched.Formats = true
	return []sdk.Language{{
		ID: "clangd", Extensions: extensions, InstallHint: installHint,
		Manifests: slices.Concat(flagFiles, buildFiles), Inputs: fragmentGlobs, UsedIn: otherUsers,
		Programs:   strings.Fields("clang* cc c++ *gcc *g++ cmake make meson ninja"),
		Reads:      []string{"*"}, // an #include can name any file
		Variables:  slices.Concat([]string{"XDG_CONFIG_HOME"}, searchVariables, buildVariables),
		Toolchains: toolchainPlaces(), Signature: signature,
		Silencers:    sdk.Silencers{Near: `NOLINT\w*|#\s*if 0\b`, Wide: `diagnostic ignored "[^"]*"|-Wno-[\w=-]+|-fpermissive|Suppress:.*`, Strict: `-Werror`},
		Capabilities: vouched,
	}}, nil
}
