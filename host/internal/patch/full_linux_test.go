package patch

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
)

// A limit on the size of files fails a write half way, as a full disk does, and needs no mount.
func TestAFullDiskChangesNothing(t *testing.T) {
	if flag.Lookup("test.testlogfile").Value.String() != "" { // the limit would hit go test's own log too
		if out, err := exec.Command(os.Args[0], "-test.run="+t.Name()).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	for failing, limit := range map[string]uint64{"big": 1000, "the journal": 5000} {
		files := []File{{Path: "small", Before: "1", After: "2"}, {Path: "big", Before: strings.Repeat("1", 4000), After: strings.Repeat("2", 4000)}}
		root := newProject(t, files)
		original := onDisk(t, root)
		plan, err := Propose(root, settings.Rules{}, "test", nil, files)
		must(t, err)

		var usual syscall.Rlimit
		must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: usual.Max}))
		_, err = Apply(t.Context(), root, settings.Rules{}, plan.ID)
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))

		if fault.KindOf(err) != fault.WriteFailed || !strings.HasPrefix(err.Error(), failing) || !maps.Equal(onDisk(t, root), original) {
			t.Errorf("got %v, and %.20q", err, onDisk(t, root))
		}
	}
}
