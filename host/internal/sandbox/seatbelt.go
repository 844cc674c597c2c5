package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// What any program needs in order to start. With no network operation and
// hardly a Mach service allowed, it can't ask another process to act for it.
// Another process's environment can be read through process-info or through a sysctl, so both are denied.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.usrstack64" "kern.version" "sysctl.proc_translated" "vm.loadavg"))
(allow ipc-posix-sem)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents"))
(allow file-read* file-map-executable)
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper")
  (literal "/dev/stdout") (literal "/dev/stderr") (subpath "/dev/fd"))
`

// What the system needs to read differs by release, so the profile denies only
// the regions in which people and programs keep their data.
var dataRegions = []string{
	"/Users", "/Volumes", "/Network", "/opt", "/private/tmp", "/private/var/folders", "/private/var/root", "/private/var/tmp",
	"/Library/Keychains", "/Library/Application Support",
}

// seatbeltArgs returns the arguments of sandbox-exec for a policy. Paths are
// passed as parameters, so that none is ever read as part of the profile.
func seatbeltArgs(p Policy, home string) []string {
	var args []string
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	rule := func(action string, paths []string) {
		for _, path := range paths {
			name := fmt.Sprintf("PATH_%d", len(args)/2)
			args = append(args, "-D", name+"="+path)
			fmt.Fprintf(&profile, "(%s (subpath (param %q)))\n", action, name)
		}
	}
	// The last rule that matches wins.
	rule("deny file-read-data", append(slices.Clone(dataRegions), home))
	profile.WriteString("(allow file-read-data (vnode-type DIRECTORY))\n") // tools list the folders above a project
	rule("allow file-read-data", p.Read)
	rule("deny file-read*", slices.Concat(p.Hide, p.Blank)) // not even its size, so that tools take it for absent
	rule("allow file-read* file-write*", p.Write)
	return append(args, "-p", profile.String())
}

func seatbelt() backend {
	return backend{"seatbelt", func(l *launch, p Policy) error {
		// The shims in /usr/bin keep a cache in a folder that is shared with programs outside.
		kept := append(slices.Clone(p.Write), l.Temp)[0]
		l.Env = append(l.Env, "xcrun_db="+filepath.Join(kept, "xcrun_db"))
		home, err := os.UserHomeDir()
		if err == nil {
			home, err = filepath.EvalSymlinks(home)
		}
		if err != nil {
			home = dataRegions[0]
		}
		l.Args = slices.Concat([]string{"/usr/bin/sandbox-exec"}, seatbeltArgs(p, home), []string{"--"}, l.Args)
		return nil
	}}
}
