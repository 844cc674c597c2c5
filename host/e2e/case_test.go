//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/hanwen/go-fuse/v2/fuse/nodefs"
	"github.com/hanwen/go-fuse/v2/fuse/pathfs"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// caseless passes a folder through, and ignores case as a Mac's disk does.
type caseless struct {
	pathfs.FileSystem
	disk string
}

func (c caseless) find(name string) string {
	if name == "" || name == "." {
		return ""
	}
	dir := c.find(filepath.Dir(name))
	entries, _ := os.ReadDir(filepath.Join(c.disk, dir))
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), filepath.Base(name)) {
			return filepath.Join(dir, entry.Name())
		}
	}
	return filepath.Join(dir, filepath.Base(name))
}

func (c caseless) GetAttr(name string, ctx *fuse.Context) (*fuse.Attr, fuse.Status) {
	return c.FileSystem.GetAttr(c.find(name), ctx)
}

func (c caseless) Access(name string, mode uint32, ctx *fuse.Context) fuse.Status {
	return c.FileSystem.Access(c.find(name), mode, ctx)
}

func (c caseless) OpenDir(name string, ctx *fuse.Context) ([]fuse.DirEntry, fuse.Status) {
	return c.FileSystem.OpenDir(c.find(name), ctx)
}

func (c caseless) Open(name string, flags uint32, ctx *fuse.Context) (nodefs.File, fuse.Status) {
	return c.FileSystem.Open(c.find(name), flags, ctx)
}

func (c caseless) Truncate(name string, size uint64, ctx *fuse.Context) fuse.Status {
	return c.FileSystem.Truncate(c.find(name), size, ctx)
}

func (c caseless) Unlink(name string, ctx *fuse.Context) fuse.Status {
	return c.FileSystem.Unlink(c.find(name), ctx)
}

func (c caseless) Rename(from, to string, ctx *fuse.Context) fuse.Status {
	if !strings.EqualFold(from, to) {
		to = c.find(to)
	}
	return c.FileSystem.Rename(c.find(from), to, ctx)
}

// serveCaseless mounts disk at root, says so, and unmounts it when its input ends.
func serveCaseless(disk, root string) {
	tree := pathfs.NewPathNodeFs(caseless{pathfs.NewLoopbackFileSystem(disk), disk}, nil)
	connector := nodefs.NewFileSystemConnector(tree.Root(), &nodefs.Options{AttrTimeout: time.Nanosecond})
	server, err := fuse.NewServer(connector.RawFS(), root, &fuse.MountOptions{DirectMount: true, AllowOther: true})
	if err == nil {
		go server.Serve()
		err = server.WaitMount()
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("mounted")
	_, _ = io.Copy(io.Discard, os.Stdin)
	if server.Unmount() != nil {
		_ = syscall.Unmount(root, syscall.MNT_DETACH)
	}
}

// ignoreCase puts the project on such a file system. Another process serves it: one that starts
// a program inside its own mount can deadlock with that child, and then neither can be killed.
func (w *world) ignoreCase() {
	disk := filepath.Join(w.dir, "disk")
	must(w.t, os.Rename(w.root, disk))
	must(w.t, os.Mkdir(w.root, 0o755))

	server := exec.Command(os.Args[0], "caseless", disk, w.root)
	input, err := server.StdinPipe()
	must(w.t, err)
	output, err := server.StdoutPipe()
	must(w.t, err)
	must(w.t, server.Start())
	w.t.Cleanup(func() {
		w.run("", "stop")
		input.Close()
		must(w.t, server.Wait())
	})
	if answer, _ := bufio.NewReader(output).ReadString('\n'); answer != "mounted\n" {
		w.t.Skipf("FUSE is not to be had here: %s", answer)
	}
}

// Neither test is parallel: another one's sandbox would inherit the mount, and keep it busy.
func TestAPathInAnotherCaseIsTheSameFile(t *testing.T) {
	w := goWorld(t)
	w.ignoreCase()
	p, before := w.serve(), w.read("fuel/fuel.go")
	defer p.Close()
	w.breakGo()
	wantReport(t, p.Check([]drivertest.Change{{Path: "Fuel/FUEL.go", Before: &before}}), "problems", "route/route.go:5")

	var report drivertest.Report
	root := filepath.Join(w.root, "ROUTE")
	must(t, p.Call("files/diagnostics", object{"root": w.root, "paths": []string{root}}, &report))
	wantReport(t, report, "problems", "route/route.go:5")
}

func TestAMoveThatChangesOnlyCase(t *testing.T) {
	drivertest.Need(t, "typescript-language-server", "run `make test`")
	const user = "import { range } from './fuel';\nexport const far = range;\n"
	w := newWorld(t, map[string]string{"tsconfig.json": "{}", "fuel.ts": "export const range = 1;\n", "route.ts": user})
	w.ignoreCase()
	p := w.serve("typescript")
	defer p.Close()
	result := p.Tool("lsp_move", object{"path": "fuel.ts", "new_path": "Fuel.ts"})
	if result.Plan == nil || result.Plan.Check.Status != "clean" {
		t.Fatal(result.Text)
	}
	for _, step := range [][3]string{{"patch/apply", "Fuel.ts", "'./Fuel'"}, {"patch/revert", "fuel.ts", "'./fuel'"}} {
		must(t, p.Call(step[0], object{"id": result.Plan.ID}, nil))
		wantText(t, w.read("../disk/"+step[1]), "range = 1")
		wantText(t, w.read("route.ts"), step[2])
	}
}
