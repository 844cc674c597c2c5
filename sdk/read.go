package sdk

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/houstonlsp/houston-lsp/sdk/driverpb"
)

const (
	largestFile      = 16 << 20
	largestLargeFile = 240 << 20 // it must fit in a message

	// A source within these is far from the host's limits.
	smallSource = 1 << 20
	fewBrackets = 10_000
)

// ReadFile returns a file's text in the view, as UTF-8 with no byte order mark.
// Read every file with it: it holds the driver to the policy of the sandbox.
//
// It refuses credential files, special files, those over 16 MiB, and those whose
// brackets are nested more than 10,000 deep. Outside the project it reads
// [Language.Toolchains], and what [Session.Grant] would open, which it thereby grants.
func (s *Session) ReadFile(path string) ([]byte, error) { return s.read(path, largestFile) }

// ReadLargeFile is [Session.ReadFile] with a limit of 240 MiB, for what a build generates.
func (s *Session) ReadLargeFile(path string) ([]byte, error) { return s.read(path, largestLargeFile) }

func (s *Session) read(path string, limit int64) ([]byte, error) {
	if override, ok := s.overrides[path]; ok {
		if override.GetAbsent() {
			return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
		}
		return override.GetText(), nil
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if content, ok := s.readPlainSource(path); ok {
		return content, nil
	}
	request := &driverpb.Request_ReadFile{ReadFile: &driverpb.ReadFile{Path: path, Limit: limit}}
	reply, err := s.link.ask(s.link.stream.Context(), &driverpb.Request{Request: request})
	return reply.GetText(), err
}

// readPlainSource spares a call to the host for what it would never refuse: a small source of the project.
func (s *Session) readPlainSource(path string) ([]byte, bool) {
	rel, err := filepath.Rel(s.Project, path)
	isHidden := strings.Contains(string(filepath.Separator)+rel, string(filepath.Separator)+".")
	if err != nil || isHidden || !slices.Contains(s.plainExtensions, filepath.Ext(path)) {
		return nil, false
	}
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > smallSource {
		return nil, false
	}
	file, err := os.OpenInRoot(s.Project, rel)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	content, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	return content, err == nil && bytes.Count(content, []byte("{"))+bytes.Count(content, []byte("[")) < fewBrackets
}

// Grant says that the project's own files name some paths outside it, such as an
// include folder, a path dependency or a workspace above the root. The server and
// commands may then read the sources, packages and dependencies there, but never a
// credential file, nor a hidden entry of the home folder. [Session.Track] grants too.
//
// Call it in Discover if you can. Later, it costs a running server a restart.
func (s *Session) Grant(ctx context.Context, paths ...string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := s.link.ask(ctx, &driverpb.Request{Request: &driverpb.Request_Grant{Grant: &driverpb.Strings{Values: paths}}})
	return err
}

// Trust is [Server.Read] for a driver that needs a path before its discovery is
// over: one from the user's settings, never from the project. It opens all that is there.
func (s *Session) Trust(ctx context.Context, paths ...string) error {
	_, err := s.link.ask(ctx, &driverpb.Request{Request: &driverpb.Request_Trust{Trust: &driverpb.Strings{Values: paths}}})
	return err
}
