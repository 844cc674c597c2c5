package drivertest

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
)

// A Runner is one way to do a job. Round counts from 0, so that each can have its own text.
type Runner struct {
	Name   string
	Before func(round int) // optional, and not timed
	Run    func(round int)
}

func (r Runner) time(round int) time.Duration {
	if r.Before != nil {
		r.Before(round)
	}
	awaitIdle()
	start := time.Now()
	r.Run(round)
	return time.Since(start)
}

// awaitIdle keeps what one runner's server does in the background out of the next one's time. It works on Linux only.
func awaitIdle() {
	busyTicks := func() int {
		var user, nice, system int
		stat, _ := os.ReadFile("/proc/stat")
		_, _ = fmt.Sscanf(string(stat), "cpu %d %d %d", &user, &nice, &system)
		return user + nice + system
	}
	for range 100 {
		before := busyTicks()
		<-time.After(100 * time.Millisecond)
		if busyTicks()-before <= 2 {
			return
		}
	}
}

// Compare times the runners in turn for b.N rounds, after one that warms them up,
// and prints each one's median and 95th percentile, and the first one's ratio to it.
// Run it with -benchtime=Nx.
func Compare(b *testing.B, runners ...Runner) {
	for _, r := range runners {
		r.time(0)
	}
	times := make([][]time.Duration, len(runners))
	for round := 1; b.Loop(); round++ {
		for i, r := range runners {
			times[i] = append(times[i], r.time(round))
		}
	}
	quantile := func(i int, q float64) float64 {
		slices.Sort(times[i])
		return times[i][int(q*float64(len(times[i])-1)+0.5)].Seconds() * 1000
	}
	fmt.Printf("\n%s, %d rounds\n", b.Name(), len(times[0]))
	for i, r := range runners {
		fmt.Printf("  %-28s median %9.1f ms   p95 %9.1f ms", r.Name, quantile(i, 0.5), quantile(i, 0.95))
		if i > 0 {
			fmt.Printf("   %s is %.2f times this", runners[0].Name, quantile(0, 0.5)/quantile(i, 0.5))
		}
		fmt.Println()
	}
	b.ReportMetric(quantile(0, 0.5)*1e6, "ns/op")
}
