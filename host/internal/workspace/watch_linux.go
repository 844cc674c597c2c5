package workspace

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A watcher reads inotify directly. The kernel queues an event before the write
// that caused it returns, so draining the queue proves that nothing was missed.
// A library that delivers events from a goroutine can't give that proof.
type watcher struct {
	fd     int
	root   string
	dirs   map[int32]string
	ids    map[string]int32
	buffer []byte
}

// On these file systems, changes made by another machine raise no event.
var remote = []uint32{
	unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
	unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC,
}

func newWatcher(root string) *watcher {
	var info unix.Statfs_t
	if os.Getenv("HOUSTON_LSP_WATCH") == "off" || unix.Statfs(root, &info) != nil || slices.Contains(remote, uint32(info.Type)) {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &watcher{fd, root, map[int32]string{}, map[string]int32{}, make([]byte, 64<<10)}
}

func (w *watcher) close() { _ = unix.Close(w.fd) }

// add reports false when the system is out of watches.
func (w *watcher) add(dir string) bool {
	const events = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE |
		unix.IN_MOVE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW
	id, err := unix.InotifyAddWatch(w.fd, dir, events)
	if err != nil {
		return !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.ENOMEM)
	}
	if w.ids[dir] != int32(id) {
		w.remove(dir)
	}
	w.dirs[int32(id)], w.ids[dir] = dir, int32(id)
	return true
}

func (w *watcher) remove(dir string) {
	// A folder that moved keeps its watch, which now belongs to the new name.
	if id, ok := w.ids[dir]; ok && w.dirs[id] == dir {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(id))
		delete(w.dirs, id)
	}
	delete(w.ids, dir)
}

// drain returns the paths that may have changed; the root among them means that it is gone.
func (w *watcher) drain() (paths []string, overflowed bool) {
	for {
		n, err := unix.Read(w.fd, w.buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			slices.Sort(paths)
			return slices.Compact(paths), overflowed || !errors.Is(err, unix.EAGAIN)
		}
		for events := w.buffer[:n]; len(events) > 0; {
			dir, watched := w.dirs[int32(binary.NativeEndian.Uint32(events))]
			mask := binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
			events = events[end:]
			switch {
			case mask&unix.IN_Q_OVERFLOW != 0:
				overflowed = true
			case watched && name != "":
				paths = append(paths, filepath.Join(dir, name))
			case dir == w.root && mask&(unix.IN_DELETE_SELF|unix.IN_MOVE_SELF) != 0:
				paths = append(paths, dir)
			}
		}
	}
}

func changeTime(info fs.FileInfo) int64 {
	return info.Sys().(*syscall.Stat_t).Ctim.Nano()
}
