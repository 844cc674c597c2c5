package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
)

// watched makes a call, and pings meanwhile. A daemon keeps its own deadlines,
// unless it is frozen, and then it is ended.
func watched(ctx context.Context, conn *rpc.Client, socket, method string, params, result any) error {
	defer conn.Close()
	pid, _ := os.ReadFile(pidFile(socket))
	pinging, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for ticks := time.Tick(pingInterval); ; {
			select {
			case <-pinging.Done():
				return
			case <-ticks:
			}
			limited, cancel := context.WithTimeout(pinging, pingTimeout)
			err := conn.Call(limited, methodStatus, nil, nil)
			cancel()
			if errors.Is(err, context.DeadlineExceeded) && pinging.Err() == nil {
				kill(socket, string(pid))
				conn.Close()
				return
			}
		}
	}()
	return conn.Call(ctx, method, params, result)
}

// kill ends the daemon that holds an open connection, so the id is still its own.
func kill(socket, pid string) {
	if number, err := strconv.Atoi(pid); err == nil && number > 1 {
		if process, err := os.FindProcess(number); err == nil {
			_ = process.Kill()
		}
	}
	if current, _ := os.ReadFile(pidFile(socket)); string(current) == pid {
		removeSocket(socket)
	}
}

// Running returns the status of each of the user's daemons, and stops them too if asked.
func Running(ctx context.Context, stop bool) ([]Status, error) {
	prefix, err := socketPrefix()
	if err != nil {
		return nil, err
	}
	running := []Status{}
	entries, _ := os.ReadDir(filepath.Dir(prefix))
	for _, entry := range entries {
		socket := filepath.Join(filepath.Dir(prefix), entry.Name())
		if !strings.HasPrefix(socket, prefix) || filepath.Ext(socket) != ".sock" {
			continue
		}
		var status Status
		conn, err := dial(ctx, socket)
		if err != nil && ctx.Err() == nil {
			removeSocket(socket)
		}
		if err != nil || watched(ctx, conn, socket, methodStatus, nil, &status) != nil {
			continue
		}
		running = append(running, status)
		if !stop {
			continue
		}
		if conn, err = dial(ctx, socket); err == nil {
			_ = watched(ctx, conn, socket, methodStop, nil, nil)
		}
	}
	return running, ctx.Err()
}
