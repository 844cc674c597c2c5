package workspace

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const outsideMark = "<outside the project>"

var pathPattern = regexp.MustCompile(`(^|[^\pL\pN_./<~-])((?:file://|\.\.)?/[^\s"'` + "`" + `<>()\[\]{},;:#|]+|[A-Za-z]:\\[^\s"'<>|:]+)`)

// Scrub makes words from a server fit to leave: paths in the project become
// relative, and outside paths and the contents of credential files are struck
// out. What also stands in source, the text of the file that the words are about,
// is the project's own and stays. Every such text passes through here.
func (x *Index) Scrub(words, source string) string {
	words = x.secrets().strike(words, source)
	root := string(x.Root) + string(filepath.Separator)
	words = strings.NewReplacer(sdk.URI(string(x.Root))+"/", "", "file://"+root, "", root, "").Replace(words)
	if pathPattern.MatchString(words) {
		words = userdir.NameFolders(words)
	}
	return pathPattern.ReplaceAllStringFunc(words, func(match string) string {
		parts := pathPattern.FindStringSubmatch(match)
		name := strings.TrimRight(parts[2], ".")
		if strings.Contains(source, name) || !x.outside(name) {
			return match
		}
		return parts[1] + outsideMark + parts[2][len(name):]
	})
}

// outside tells a real place from words that only look like one, such as a route.
func (x *Index) outside(name string) bool {
	if strings.HasPrefix(name, "file://") {
		return true
	}
	if strings.HasPrefix(name, "//") {
		return false
	}
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	relative := !filepath.IsAbs(name)
	if relative {
		name = filepath.Join(string(x.Root), name)
	}
	if Within(string(x.Root), name) {
		return false
	}
	if _, err := os.Lstat(name); err == nil || relative {
		return err == nil && name != filepath.Dir(name)
	}
	for dir := filepath.Dir(name); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			return true
		}
	}
	return false
}
