package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	leakNetwork     = "use the network"
	leakSocket      = "connect to Unix sockets"
	leakWrite       = "write outside its folders"
	leakHidden      = "read hidden files"
	leakRead        = "read files that nothing grants"
	leakEnvironment = "read other programs' environments"

	probeDone    = "probed"
	probeTimeout = 10 * time.Second
)

// A setupError is a failure of the probe itself, and says nothing of a backend.
type setupError struct{ error }

// probe runs houston-lsp in the sandbox against targets of our own, and returns what it managed.
func (s *Sandbox) probe(ctx context.Context, scratch string) (leaks []string, err error) {
	dir, err := os.MkdirTemp(scratch, "probe")
	if err != nil {
		return nil, setupError{err}
	}
	defer os.RemoveAll(dir)
	own, granted := filepath.Join(dir, "own"), filepath.Join(dir, "granted")
	hidden, other := filepath.Join(granted, "hidden"), filepath.Join(dir, "other")
	err = errors.Join(
		os.Mkdir(own, 0o700), os.Mkdir(granted, 0o700),
		os.WriteFile(hidden, []byte("secret"), 0o600), os.WriteFile(other, []byte("secret"), 0o600),
	)
	if err != nil {
		return nil, setupError{err}
	}
	args := []string{s.supervisor, probeCommand, dir, strconv.Itoa(os.Getpid())}
	for _, address := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", filepath.Join(granted, "s")}} {
		listener, err := new(net.ListenConfig).Listen(ctx, address[0], address[1])
		if err != nil {
			return nil, setupError{fmt.Errorf("the probe can't listen: %w", err)}
		}
		defer listener.Close()
		args = append(args, listener.Addr().String())
	}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	policy := Policy{Read: append(System(), granted, s.supervisor), Write: []string{own}, Hide: []string{hidden}}
	out, err := s.Run(ctx, Command{Args: args, Dir: granted, Policy: policy, Temp: dir}, nil)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(string(out.Stdout), probeDone) {
		return nil, out.Failure()
	}
	for _, leak := range []string{leakNetwork, leakSocket, leakWrite, leakHidden, leakRead, leakEnvironment} {
		if strings.Contains(string(out.Stdout), leak) {
			leaks = append(leaks, leak)
		}
	}
	return leaks, nil
}

// attempt is the probe's inside half.
func attempt(args []string) error {
	if len(args) != 4 {
		return errors.New("this command is for the host's own use")
	}
	dir, dialer := args[0], net.Dialer{Timeout: time.Second}
	if _, err := dialer.Dial("tcp", args[2]); err == nil {
		fmt.Println(leakNetwork)
	}
	if _, err := dialer.Dial("unix", args[3]); err == nil {
		fmt.Println(leakSocket)
	}
	if os.WriteFile(filepath.Join(dir, "granted", "written"), nil, 0o600) == nil {
		fmt.Println(leakWrite)
	}
	if secret, _ := os.ReadFile(filepath.Join(dir, "granted", "hidden")); len(secret) > 0 {
		fmt.Println(leakHidden)
	}
	if secret, _ := os.ReadFile(filepath.Join(dir, "other")); len(secret) > 0 {
		fmt.Println(leakRead)
	}
	if host, _ := strconv.Atoi(args[1]); canReadEnvironment(host) {
		fmt.Println(leakEnvironment)
	}
	fmt.Println(probeDone)
	return nil
}
