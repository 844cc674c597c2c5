package clangd

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/queries"
)

// How long a query waits for the index. Both stay below the host's default
// timeouts, which would restart clangd and lose what it has parsed.
const (
	patience        = 10 * time.Second
	patienceAtStart = 50 * time.Second
)

// Prepare implements [sdk.Preparer].
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	if req.Method == "" || req.Method == queries.Move { // a move needs no index
		return sdk.Readiness{}, nil
	}
	st, err := update(ctx, s)
	if err != nil {
		return sdk.Readiness{}, err
	}
	limit := patience
	if !st.asked {
		limit, st.asked = patienceAtStart, true
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if r, err := st.parse(ctx, s, req.Path, true); err != nil || req.Method == "textDocument/documentSymbol" {
		return sdk.Readiness{}, err
	} else if r.failure != "" {
		return sdk.Readiness{Incomplete: r.advice()}, nil
	}
	var readiness sdk.Readiness
	err = st.awaitIndex(limited, s)
	if err == nil {
		err = st.refreshIndex(limited, s, req)
	}
	if err == nil && queries.SeeksUses(req.Method) {
		readiness.Incomplete, err = st.unseenUse(limited, s, req)
	}
	if err != nil && limited.Err() != nil {
		return sdk.Readiness{Incomplete: "clangd is still indexing the project; ask again"}, ctx.Err()
	}
	return readiness, err
}

// awaitIndex waits for the background index. That of a database begins at the first didOpen, and
// runs once. That of a command which was sent has begun by the time of the next answer.
func (st *state) awaitIndex(ctx context.Context, s *sdk.Session) error {
	if st.indexed {
		return nil
	}
	if !st.db.isLive() {
		if _, err := s.Await(ctx, 0, "$/progress"); err != nil {
			return err
		}
	}
	for {
		status, err := s.Status(ctx)
		if err != nil {
			return err
		}
		if len(status.Working) == 0 {
			break
		}
		if _, err := s.Await(ctx, status.Cursor, "$/progress"); err != nil {
			return err
		}
	}
	st.indexed = true
	st.doubtStoredIndex(s)
	return nil
}

// doubtStoredIndex finds the files that the index lacks, and those that it took
// from an earlier run though a header has changed since: clangd compares only their own text.
func (st *state) doubtStoredIndex(s *sdk.Session) {
	stored := map[string][]int64{} // by file name; a shard is called NAME.HASH.idx
	dir := filepath.Join(s.Home, st.folder, ".cache", "clangd", "index")
	shards, _ := os.ReadDir(dir)
	for _, shard := range shards {
		name := strings.TrimSuffix(shard.Name(), ".idx")
		name = strings.TrimSuffix(name, filepath.Ext(name))
		if st.byName[name] != nil {
			stored[name] = append(stored[name], modified(filepath.Join(dir, shard.Name())))
		}
	}
	// From the newest header down, so that each file is first reached by its newest.
	times, newest := map[string]int64{}, map[string]int64{}
	for _, path := range st.files() {
		times[path] = modified(path)
	}
	for _, header := range slices.SortedFunc(maps.Keys(times), func(a, b string) int { return cmp.Compare(times[b], times[a]) }) {
		for queue := []string{header}; len(queue) > 0; queue = queue[1:] {
			for user := range st.Importers(queue[0]) {
				if newest[user] == 0 {
					newest[user], queue = times[header], append(queue, user)
				}
			}
		}
	}
	for _, path := range st.files() {
		name := filepath.Base(path)
		if len(stored[name]) < len(st.byName[name]) || slices.Min(stored[name]) < newest[path] {
			st.doubtful[path] = true
		}
	}
}

// refreshIndex parses what the index is wrong about, if it can matter to the query.
// clangd indexes a file again only when it is opened.
func (st *state) refreshIndex(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) error {
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	for _, d := range status.Open {
		if !st.parsable[d.Path] { // the host opened it, so its errors are not known yet
			st.doubtful[d.Path] = true
		}
	}
	var gone, stale []string
	for path, changed := range st.changed {
		if changed && st.has(path) {
			stale = append(stale, path)
		} else if changed {
			gone = append(gone, path)
		}
	}
	for path := range st.doubtful {
		if !st.changed[path] && fspath.Within(s.Project, path) && (isSource(path) || isHeader(path)) && concerns(s, path, req) {
			stale = append(stale, path)
		}
	}
	err = inParallel(ctx, gone, func(ctx context.Context, path string) error {
		defer st.closeDraft(ctx, s, path)
		_, err := st.openDraft(ctx, s, path, "")
		if err == nil {
			st.locked(func() { delete(st.changed, path) })
		}
		return err
	})
	if err != nil {
		return err
	}
	return inParallel(ctx, stale, func(ctx context.Context, path string) error {
		_, err := st.parse(ctx, s, path, false)
		return err
	})
}

func concerns(s *sdk.Session, path string, req sdk.PrepareRequest) bool {
	content, _ := s.ReadFile(path)
	name := req.Symbol[strings.LastIndexAny(req.Symbol, ":~")+1:]
	if req.Method == "workspace/symbol" {
		return strings.Contains(strings.ToLower(string(content)), strings.ToLower(name))
	}
	return strings.Contains(string(content), name)
}
