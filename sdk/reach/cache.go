package reach

import (
	"context"
	"os"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// What is larger is a bundle, or a video with the extension of a source.
const largestSource = 8 << 20

// A Cache holds one value for each file, made from its text in the view.
//
// A value that keeps a piece of the text keeps all of it, so use [strings.Clone].
type Cache[T any] struct {
	Parse func(path, text string) T
	Globs []string // for All, as for [sdk.Session.Files]

	values map[string]T
	stale  set  // the files that had a value, and have changed
	listed bool // no file has appeared since All
}

// Update takes in a session's changes. Call it at the start of every operation.
func (c *Cache[T]) Update(s *sdk.Session) {
	for _, change := range s.Changes {
		if _, known := c.values[change.Path]; known {
			delete(c.values, change.Path)
			c.stale[change.Path] = true
		} else if !c.stale[change.Path] {
			c.listed = false
		}
	}
}

// Get returns a file's value, or the zero value if it can't be read.
func (c *Cache[T]) Get(s *sdk.Session, path string) T {
	if c.values == nil {
		c.values, c.stale = map[string]T{}, set{}
	}
	if value, known := c.values[path]; known {
		return value
	}
	delete(c.stale, path)
	if text, ok := Read(s, path); ok {
		c.values[path] = c.Parse(path, text)
	}
	return c.values[path]
}

// All returns the values of the project's files, and of any others that Get was given. Don't change the map.
func (c *Cache[T]) All(ctx context.Context, s *sdk.Session) (map[string]T, error) {
	if !c.listed {
		files, err := s.Files(ctx, c.Globs...)
		if err != nil {
			return nil, err
		}
		for _, path := range files {
			c.Get(s, path)
		}
		c.listed = true
	}
	for path := range c.stale {
		c.Get(s, path)
	}
	return c.values, nil
}

// Read returns a source's text in the view, unless there is none or it is huge.
func Read(s *sdk.Session, path string) (text string, ok bool) {
	if info, err := os.Stat(path); err == nil && info.Size() > largestSource {
		return "", false
	}
	content, err := s.ReadFile(path)
	return string(content), err == nil
}
