package mcp

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/hook"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// treeOf returns the project of a call: the work tree of its paths, or else the
// one that the agent is in. It never leaves the repository that the server began in.
func (s *server) treeOf(paths ...string) (workspace.Root, error) {
	current := s.Root
	if tree := hook.AgentTree(s.began); s.isOtherTree(string(tree)) {
		current = tree
	}
	var chosen workspace.Root
	for _, path := range paths {
		if path == "" {
			continue
		}
		if !filepath.IsAbs(path) {
			path = current.Abs(path)
		}
		root := current
		if _, err := current.Resolve(path); err != nil {
			if tree, err := workspace.NewRoot(workspace.Enclosing(path)); err == nil && (tree == s.Root || s.isOtherTree(string(tree))) {
				root = tree
			}
		}
		if chosen != "" && chosen != root {
			return "", fmt.Errorf("the paths lie in two work trees, %s and %s; make a call for each", chosen, root)
		}
		chosen = root
	}
	if chosen == "" {
		return current, nil
	}
	return chosen, nil
}

func (s *server) isOtherTree(tree string) bool {
	own := workspace.Enclosing(string(s.Root))
	return tree != "" && own != "" && tree != own && workspace.CommonDir(tree) == workspace.CommonDir(own)
}

// rebase returns a path as the host must be given it. A relative one starts at the tree that the agent is in.
func (s *server) rebase(path string, root workspace.Root) string {
	current, _ := s.treeOf()
	if path == "" || filepath.IsAbs(path) || current == root {
		return path
	}
	return current.Abs(path)
}

func (s *server) scope(root workspace.Root) host.Scope {
	return host.Scope{Root: string(root), Session: s.session}
}

// inTree names the tree that an answer is about, if the repository has several.
func inTree(root workspace.Root, words string) string {
	common := workspace.CommonDir(workspace.Enclosing(string(root)))
	if others, _ := os.ReadDir(filepath.Join(common, "worktrees")); common == "" || len(others) == 0 {
		return words
	}
	return "In the work tree " + text.Printable(string(root)) + ":\n" + words
}
