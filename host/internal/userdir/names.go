package userdir

import (
	"path/filepath"
	"strings"
)

// An agent is shown no path from outside its project, but the person must be
// able to find a folder of ours that is at fault. So reports name those.
func names() (pairs [][2]string) {
	pairs = [][2]string{{Cache(), "<houston-lsp's cache folder>"}, {State(), "<houston-lsp's state folder>"}, {Config(), "<houston-lsp's config folder>"}}
	for _, pair := range pairs {
		pairs = append(pairs, [2]string{filepath.Dir(pair[0]) + ":", "<the folder above " + pair[1][1:] + ":"})
	}
	return append(pairs, [2]string{runtimeDir(), "<houston-lsp's runtime folder>"})
}

// NameFolders replaces the paths of our own folders in a text by their names.
func NameFolders(text string) string {
	for _, pair := range names() {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// ShowFolders undoes [NameFolders].
func ShowFolders(text string) string {
	for _, pair := range names() {
		text = strings.ReplaceAll(text, pair[1], pair[0])
	}
	return text
}
