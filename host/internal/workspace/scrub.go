package workspace

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	outsideMark = "<outside the project>"
	secretMark  = "<credential>"

	shortestSecret   = 6 // shorter values, such as "true" or a port, are everywhere
	largestSecretSet = 1 << 20
)

var pathPattern = regexp.MustCompile(`(^|[^\pL\pN_./<~-])((?:file://|\.\.)?/[^\s"'` + "`" + `<>()\[\]{},;:#|]+|[A-Za-z]:\\[^\s"'<>|:]+)`)

// Scrub makes words from a server fit to leave: paths in the project become
// relative, and outside paths and the contents of credential files are struck
// out. What also stands in source, the text of the file that the words are about,
// is the project's own and stays. Every such text passes through here.
func (x *Index) Scrub(words, source string) string {
	if secrets := x.secrets(); secrets.any.Replace(words) != words {
		for _, secret := range secrets.all {
			if strings.Contains(words, secret) && !strings.Contains(source, secret) {
				words = strings.ReplaceAll(words, secret, secretMark)
			}
		}
	}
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

type secretSet struct {
	all []string          // the longest first
	any *strings.Replacer // a quick test for all of them at once
}

// secrets returns the lines of the project's credential files, and the values on them.
func (x *Index) secrets() *secretSet {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.secretSet != nil {
		return x.secretSet
	}
	var all, pairs []string
	for path := range x.credentials {
		content, _ := x.Root.Read(path)
		for line := range strings.Lines(content[:min(len(content), largestSecretSet)]) {
			all = append(all, secretsOn(strings.TrimSpace(line))...)
		}
	}
	all = slices.DeleteFunc(all, func(s string) bool { return len(s) < shortestSecret })
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	all = slices.Compact(all)
	for _, secret := range all {
		pairs = append(pairs, secret, "")
	}
	x.secretSet = &secretSet{all, strings.NewReplacer(pairs...)}
	return x.secretSet
}

var (
	valuePatterns = []*regexp.Regexp{
		regexp.MustCompile(`(?:^|[=:,\[]|\bpassword)\s*(?:"([^"]*)"\s*(?:[^:\s]|$)|'([^']*)')`),
		regexp.MustCompile(`(?:[=:]|\bpassword)\s*([^\s"'{\[]+)`),
		regexp.MustCompile(`^[\w ]+=([^"'#]+)`),    // with spaces
		regexp.MustCompile(`://[^/:@]*:([^/@]+)@`), // in a URL
	}
	plainWord = regexp.MustCompile(`^[a-z]{1,12}$`)
	secretive = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|auth|cred|private|salt`)
)

// secretsOn returns a line and its values. A plain word such as "postgres" is
// also a name in the code, so it counts only on a line that speaks of secrets.
func secretsOn(line string) []string {
	secrets := []string{line}
	for _, pattern := range valuePatterns {
		for _, match := range pattern.FindAllStringSubmatch(line, -1) {
			if value := strings.TrimSpace(cmp.Or(match[1:]...)); !plainWord.MatchString(value) || secretive.MatchString(line) {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}
