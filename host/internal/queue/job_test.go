package queue

import (
	"testing"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
)

// Otherwise the owner would begin the later look at once, and make the next edit wait for it.
func TestNobodyWaitsForWhatIsLeftForLater(t *testing.T) {
	job := newJob(func(*check.Result) {})
	s := job.add(nil, nil, check.Request{Edits: []check.Edit{{Path: "a"}}})
	if !s.hasWaiter() {
		t.Error("the first caller does not wait for its edit")
	}
	s.publish(&check.Result{}, check.Progress{Deferred: 1})
	if s.hasWaiter() {
		t.Error("the first caller waits for the later look")
	}
	defer job.Attend()()
	if !s.hasWaiter() {
		t.Error("a caller who attends does not wait for it")
	}
}
