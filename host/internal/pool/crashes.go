package pool

import (
	"fmt"
	"slices"
	"time"
)

// A server that crashes this often is left alone for a while.
const (
	crashLimit   = 3
	crashWindow  = 5 * time.Minute
	crashBackoff = 30 * time.Second
)

// A crashLog holds the recent crashes of one way to run a server.
type crashLog struct {
	target *Target
	times  []time.Time
	cause  error // of the last
}

func (l *crashLog) add(t *Target, cause error) {
	if l.target != nil && l.target.identity != t.identity {
		l.times = nil
	}
	l.target, l.cause = t, cause
	l.times = append(l.times, time.Now())
}

// backoff returns why a server must not be started yet, or nil.
func (l *crashLog) backoff(t *Target) error {
	l.times = slices.DeleteFunc(l.times, func(at time.Time) bool { return time.Since(at) > crashWindow })
	if len(l.times) < crashLimit || l.target.identity != t.identity {
		return nil
	}
	wait := crashBackoff - time.Since(l.times[len(l.times)-1])
	if wait <= 0 {
		return nil
	}
	return fmt.Errorf("%s crashed %d times in 5 minutes, so it is not restarted for another %s (backing off). Last: %s",
		t.Server.Name, len(l.times), wait.Round(time.Second), l.cause.Error())
}
