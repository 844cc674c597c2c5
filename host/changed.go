package host

import "context"

// A ChangedRequest asks which files have changed since an earlier answer.
type ChangedRequest struct {
	Scope
	Cursor string `json:"cursor,omitempty"` // from that answer
}

// ChangedFiles lists files that have been written or deleted, by anyone.
type ChangedFiles struct {
	Paths    []string `json:"paths"`
	Cursor   string   `json:"cursor"`
	Complete bool     `json:"complete"` // false, with no paths, if the cursor was missing, too old or another host's

	// Importers use a package that has been removed or replaced since the session
	// last asked, as by `pip install -U`. Pass them on in [CheckRequest.Importers].
	Importers []string `json:"importers,omitempty"`
}

// Changed tells what a shell command may have edited: ask before it, and again
// after. It leaves out the files that git ignores.
func (h *Host) Changed(ctx context.Context, req ChangedRequest) (ChangedFiles, error) {
	return in(ctx, h, req.Scope, func(ctx context.Context, c call) (ChangedFiles, error) {
		if err := c.Refresh(); err != nil {
			return ChangedFiles{}, err
		}
		paths, cursor, complete := c.ChangedSince(req.Cursor)
		return ChangedFiles{convert(paths, c.Rel), cursor, complete, convert(c.NewImporters(ctx), c.Rel)}, nil
	})
}
