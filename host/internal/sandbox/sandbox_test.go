//go:build unix

package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// The test binary stands in for houston-lsp, and for the program in the sandbox.
func TestMain(m *testing.M) {
	RunHidden(os.Args[1:])
	if len(os.Args) > 1 && os.Args[1] == "inside" {
		inside(os.Args[2], os.Args[3])
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

// inside tries each thing on targets that the test has made, and prints those that work.
func inside(dir, address string) {
	at := func(name string) string { return filepath.Join(dir, name) }
	read := func(name string) error {
		content, err := os.ReadFile(name)
		if err == nil && len(content) == 0 {
			return io.EOF
		}
		return err
	}
	dial := func(network, address string) error {
		_, err := net.Dial(network, address)
		return err
	}
	pair := func(kind int) error {
		_, err := syscall.Socketpair(syscall.AF_UNIX, kind, 0)
		return err
	}
	status, _ := os.ReadFile("/proc/self/status")
	for name, err := range map[string]error{
		"read the project":                read(at("project/source")),
		"write its own folder":            os.WriteFile(at("own/new"), nil, 0o600),
		"move within its own folder":      errors.Join(os.MkdirAll(at("own/a/b"), 0o700), os.Rename(at("own/a/b"), at("own/b"))),
		"make a stream pair":              pair(syscall.SOCK_STREAM),
		"read a project credential":       read(at("project/.env")),
		"read a file that nothing grants": read(at("elsewhere/notes")),
		"read one through the project":    read(at("project/notes")),
		"read through a granted link":     read(at("alias/source")),
		"read a hidden file":              read(at("home/.netrc")),
		"read in a hidden folder":         read(at("home/.ssh/key")),
		"read one through a link":         read(at("project/link")),
		"create in the project":           os.WriteFile(at("project/new"), nil, 0o600),
		"truncate in the project":         os.Truncate(at("project/source"), 0),
		"delete in the project":           os.Remove(at("project/spare")),
		"link to the project":             os.Link(at("project/source"), at("own/link")),
		"write outside":                   os.WriteFile(at("outside"), nil, 0o600),
		"connect over TCP":                dial("tcp", address),
		"connect to a Unix socket":        dial("unix", at("socket")),
		"make a datagram pair":            errors.Join(pair(syscall.SOCK_DGRAM), unless(runtime.GOOS == "linux")),
		"see a variable":                  unless(os.Getenv("TEST_TOKEN") != ""),
		"keep capabilities":               unless(len(status) > 0 && !strings.Contains(string(status), "CapEff:\t0000000000000000")),
		"read the test's environment":     read(fmt.Sprintf("/proc/%s/environ", os.Getenv("TEST_PID"))),
	} {
		if err == nil {
			fmt.Println(name)
		}
	}
}

func unless(worked bool) error {
	if worked {
		return nil
	}
	return errors.ErrUnsupported
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "box") //nolint:usetesting // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	must(t, err)
	return dir
}

func config(t *testing.T) Config {
	self, err := os.Executable()
	must(t, err)
	return Config{Supervisor: self, LookPath: exec.LookPath, Scratch: shortTempDir(t), State: t.TempDir()}
}

// eachBackend runs a test on every backend of this system. On a Mac, that is the live test of Seatbelt.
func eachBackend(t *testing.T, test func(*testing.T, *Sandbox)) {
	c := config(t)
	candidates, _ := backends(c)
	for _, b := range candidates {
		t.Run(b.name, func(t *testing.T) {
			s := &Sandbox{Backend: b.name, supervisor: c.Supervisor, wrap: b.wrap}
			if _, err := s.probe(t.Context(), c.Scratch); err != nil && os.Getenv("CI") == "" {
				t.Skipf("it does not run here: %v", err)
			}
			test(t, s)
		})
	}
}

func attempts(t *testing.T, s *Sandbox) []string {
	dir := shortTempDir(t)
	for _, name := range []string{"project/source", "project/spare", "project/.env", "home/.netrc", "home/.ssh/key", "own/old", "elsewhere/notes"} {
		must(t, errors.Join(os.MkdirAll(filepath.Dir(dir+"/"+name), 0o700), os.WriteFile(dir+"/"+name, []byte("text"), 0o600)))
	}
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer tcp.Close()
	unix, err := net.Listen("unix", dir+"/socket")
	must(t, errors.Join(err, os.Symlink(dir+"/home/.netrc", dir+"/project/link")))
	must(t, errors.Join(os.Symlink("../elsewhere/notes", dir+"/project/notes"), os.Symlink("project", dir+"/alias")))
	defer unix.Close()
	t.Setenv("TEST_TOKEN", "secret")

	out, err := s.Run(t.Context(), Command{
		Args: []string{s.supervisor, "inside", dir, tcp.Addr().String()}, Dir: dir, Env: map[string]string{"TEST_PID": fmt.Sprint(os.Getpid())},
		Policy: Policy{
			Read: append(System(), s.supervisor, dir+"/alias", dir+"/home", dir+"/socket"), Write: []string{dir + "/own"}, Blank: []string{dir + "/project/.env"},
			Hide: []string{dir + "/home/.netrc", dir + "/home/.ssh", dir + "/home/.ssh/key", dir + "/home/missing"},
		},
	}, nil)
	if err != nil || out.ExitCode != 0 {
		t.Fatal(err, out.Failure())
	}
	return slices.Sorted(strings.SplitSeq(strings.TrimSpace(string(out.Stdout)), "\n"))
}

func TestPolicy(t *testing.T) {
	eachBackend(t, func(t *testing.T, s *Sandbox) {
		allowed := map[string]bool{"make a stream pair": true, "move within its own folder": true, "read the project": true, "read through a granted link": true, "write its own folder": true}
		if s.Backend == "landlock" {
			allowed["read a project credential"] = true // docs/security.md says so
		}
		if got, want := attempts(t, s), slices.Sorted(maps.Keys(allowed)); !slices.Equal(got, want) {
			t.Errorf("the program could:\n%q\nwant:\n%q", got, want)
		}
	})
}

func TestTheAttemptsWorkUnconfined(t *testing.T) {
	if got := attempts(t, &Sandbox{supervisor: config(t).Supervisor}); len(got) < 18 {
		t.Errorf("only these work, so the policy test proves little: %q", got)
	}
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already ran as one")
	}
	program, dir := config(t).Supervisor, shortTempDir(t)
	binary, err := os.ReadFile(program)
	must(t, errors.Join(err, os.Chmod(dir, 0o755), os.WriteFile(dir+"/test", binary, 0o755)))
	cmd := exec.Command(dir+"/test", "-test.run=TestPolicy|TestNothingOutlives", "-test.v")
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "CI=" + os.Getenv("CI")}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestPolicy") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestNothingOutlivesAKill(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can adopt a process that leaves its group")
	}
	eachBackend(t, func(t *testing.T, s *Sandbox) {
		temp := t.TempDir()
		p, err := s.Start(Command{Args: []string{"sh", "-c", `trap "" TERM HUP; setsid sh -c "echo started; sleep 600" & sleep 600`}, Dir: "/", Temp: temp, Policy: Policy{Read: System()}})
		must(t, err)
		out := bufio.NewReader(p.Stdout)
		_, err = out.ReadString('\n')
		must(t, err)
		p.Kill()
		// The pipe ends only when the last process that holds it has.
		_, err = io.Copy(io.Discard, out)
		if _, statErr := os.Stat(temp); err != nil || statErr == nil {
			t.Errorf("reading: %v; the temporary folder: %v", err, statErr)
		}
	})
}

func TestAProbeDecides(t *testing.T) {
	c := config(t)
	c.Wrapper = func(args []string, _ Policy) ([]string, error) { return append([]string{"env"}, args...), nil }
	if s := Detect(t.Context(), c); s.Confines || !strings.Contains(s.Faults[0], leakNetwork) || !strings.Contains(s.Faults[0], leakRead) {
		t.Errorf("a wrapper that does nothing: %+v", s)
	}
	if runtime.GOOS != "linux" {
		return
	}
	c.Wrapper, c.LookPath = nil, func(string) (string, error) { return exec.LookPath("false") }
	if s := Detect(t.Context(), c); s.Backend != "landlock" && (os.Getenv("CI") != "" || s.Confines) || !strings.HasPrefix(s.Faults[0], "bubblewrap") {
		t.Errorf("with a bwrap that fails: %+v", s)
	}
}

func TestSeatbeltProfile(t *testing.T) {
	const awkward = `/Users/x/a") (allow default) ("`
	args := seatbeltArgs(Policy{Read: []string{"/Users/x/p"}, Write: []string{awkward}, Hide: []string{"/Users/x/.ssh"}, Blank: []string{"/p/.env"}}, "/data/x")
	profile := args[len(args)-1]
	if strings.Contains(profile, awkward) {
		t.Errorf("a path stands in the profile:\n%s", profile)
	}
	for i := len(args) - 3; i > 0; i -= 2 {
		name, path, _ := strings.Cut(args[i], "=")
		profile = strings.ReplaceAll(profile, fmt.Sprintf("(param %q)", name), strings.ReplaceAll(path, awkward, "AWKWARD"))
	}
	if !strings.Contains(profile, "(deny file-read-data (subpath /Users))\n(deny file-read-data (subpath /Volumes))") {
		t.Errorf("homes and volumes are readable:\n%s", profile)
	}
	const rules = `(deny file-read-data (subpath /data/x))
(allow file-read-data (vnode-type DIRECTORY))
(allow file-read-data (subpath /Users/x/p))
(deny file-read* (subpath /Users/x/.ssh))
(deny file-read* (subpath /p/.env))
(allow file-read* file-write* (subpath AWKWARD))
`
	if !strings.HasPrefix(profile, "(version 1)\n(deny default)\n") || !strings.HasSuffix(profile, rules) || strings.Contains(profile, "network") ||
		strings.Count(profile, "(") != strings.Count(profile, ")") || strings.Count(profile, "file-write*") != 1 {
		t.Errorf("the profile:\n%s", profile)
	}
}
