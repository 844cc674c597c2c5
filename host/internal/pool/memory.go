package pool

import (
	"cmp"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/mem"
	processes "github.com/shirou/gopsutil/v4/process"
)

// This file keeps all servers together within memoryLimit.

// Reading every process takes some milliseconds.
const weighInterval = 2 * time.Second

// overBudget returns the idle servers that must stop, those used longest ago first. The last one to be used always stays.
func (p *Pool) overBudget() (stopped []*run) {
	p.mu.Lock()
	var running []*run
	for _, r := range p.runs {
		if r.process != nil && !r.retired {
			running = append(running, r)
		}
	}
	limit := p.config.MemoryLimit
	p.mu.Unlock()
	if len(running) < 2 || time.Since(p.weighed) < weighInterval {
		return nil
	}
	p.weighed = time.Now()
	if machine, err := mem.VirtualMemory(); err == nil {
		limit = cmp.Or(limit, machine.Total/2)
	}
	children, sizes, total := childrenByParent(), map[*run]uint64{}, uint64(0)
	for _, r := range running {
		sizes[r] = resident(int32(r.running().child.Pid()), children)
		total += sizes[r]
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	slices.SortFunc(running, func(a, b *run) int { return a.server.used.Compare(b.server.used) })
	for _, r := range running[:len(running)-1] {
		if limit > 0 && total > limit && !r.server.busy {
			total -= sizes[r]
			stopped = append(stopped, r.retire())
		}
	}
	return stopped
}

func childrenByParent() map[int32][]int32 {
	children := map[int32][]int32{}
	pids, _ := processes.Pids()
	for _, pid := range pids {
		if parent, err := (&processes.Process{Pid: pid}).Ppid(); err == nil && parent != pid {
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}

// resident returns the memory of a process and of all below it.
func resident(pid int32, children map[int32][]int32) (bytes uint64) {
	if info, err := (&processes.Process{Pid: pid}).MemoryInfo(); err == nil {
		bytes = info.RSS
	}
	for _, child := range children[pid] {
		bytes += resident(child, children)
	}
	return bytes
}
