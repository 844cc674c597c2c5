package userdir

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Data holds the servers that `houston-lsp install` has installed, each in a folder named by its language.
func Data() string {
	return under("XDG_DATA_HOME", func() (string, error) {
		if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
			dir, err := os.UserConfigDir()
			return filepath.Join(dir, product+"-data"), err
		}
		home, err := os.UserHomeDir()
		return filepath.Join(home, ".local", "share"), err
	})
}

// ProgramsFile lies in the folder of an installed server, and holds the path from there to its programs.
const ProgramsFile = "programs.txt"

// ProgramFolders returns those of PATH, and after them those of the installed servers.
func ProgramFolders() []string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	installed, _ := os.ReadDir(Data())
	for _, entry := range installed {
		dir := filepath.Join(Data(), entry.Name())
		programs, err := os.ReadFile(filepath.Join(dir, ProgramsFile))
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			folders = append(folders, filepath.Join(dir, string(programs)))
		}
	}
	return folders
}

// SearchPath returns them as the PATH of drivers and servers.
func SearchPath() string { return strings.Join(ProgramFolders(), string(os.PathListSeparator)) }
