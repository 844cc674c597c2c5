package session

import (
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const keptPerFile = 16

// problems holds, by path, what each of several checks found.
type problems map[string][]check.Known

func (p problems) paths() []string { return slices.Sorted(maps.Keys(p)) }

func (p problems) add(found check.Files) {
	for path, file := range found {
		kept := p[path]
		if len(kept) >= keptPerFile {
			// Fold the oldest into the next, so that a long session stays small.
			kept = append([]check.Known{kept[1].With(kept[0])}, kept[2:]...)
		}
		p[path] = append(kept, file)
	}
}

// sets returns the problems of some files in the form that the matcher takes.
func (p problems) sets(files check.Files) (sets []check.Files) {
	for path := range files {
		for i, known := range p[path] {
			if i == len(sets) {
				sets = append(sets, check.Files{})
			}
			sets[i][path] = known
		}
	}
	return sets
}

// among returns those of some current problems that are in p. Each is looked for in its own file.
func (p problems) among(now check.Files) check.Files {
	held := check.Files{}
	for path, file := range now {
		one := check.Files{path: file}
		maps.Copy(held, check.Intersect(one, p.sets(one)...))
	}
	return held
}

// remove drops the problems that are among some current ones.
func (p problems) remove(now check.Files) {
	for path := range now {
		var rest []check.Known
		for _, known := range p[path] {
			if left, ok := check.Subtract(check.Files{path: known}, now)[path]; ok {
				rest = append(rest, left)
			}
		}
		p.set(path, rest)
	}
}

func (p problems) set(path string, list []check.Known) {
	if len(list) == 0 {
		delete(p, path)
	} else {
		p[path] = list
	}
}

func count(list []check.Known) (errors, all int) {
	for _, known := range list {
		errors += known.Errors()
		all += len(known.Diagnostics)
	}
	return errors, all
}

// observe moves what a verdict shows to be cured, and counts the errors among it.
func (p problems) observe(now *check.Snapshot, edited []string, cured problems) (fixed int, changed bool) {
	// A problem can move between the files of one edit, and is then still the session's.
	groups := [][]string{edited}
	for path := range p {
		if now.Proven(path) > sdk.Masked && !slices.Contains(edited, path) {
			groups = append(groups, []string{path})
		}
	}
	for _, group := range groups {
		files := check.Files{}
		for _, path := range group {
			files[path] = now.Files[path]
		}
		standing := check.Intersect(files, p.sets(files)...)
		for _, path := range group {
			kept := p.outOfSight(path, now)
			if file, ok := standing[path]; ok {
				kept = append(kept, file)
			}
			errorsBefore, before := count(p[path])
			errorsAfter, after := count(kept)
			if before != after {
				for _, known := range p[path] {
					cured.add(check.Subtract(check.Files{path: known}, now.Files))
				}
				p.set(path, kept)
				fixed += errorsBefore - errorsAfter
				changed = true
			}
		}
	}
	return max(0, fixed), changed
}

// outOfSight returns the problems of a file that a verdict neither shows nor rules out.
func (p problems) outOfSight(path string, now *check.Snapshot) (kept []check.Known) {
	if len(p[path]) == 0 || workspace.Stamp(path) == "" {
		return nil
	}
	for _, known := range p[path] {
		hidden := known.Filter(func(d sdk.Diagnostic) bool { return now.Proven(path) < check.Level(d) || !now.Sees(d) })
		if left, ok := check.Subtract(check.Files{path: hidden}, now.Files)[path]; ok {
			kept = append(kept, left)
		}
	}
	return kept
}

// Observe takes in a verdict on the disk, and returns how many of the errors
// that the session was told of it shows to be cured.
func (s *Session) Observe(now *check.Snapshot, edited []string) (fixed int) {
	s.update(func(l *ledger) bool {
		var toldChanged bool
		fixed, toldChanged = l.Introduced.observe(now, edited, l.Cured)
		_, lateChanged := l.Late.observe(now, edited, l.Cured)
		masksChanged := l.observeMasks(now)
		l.forgetCured()
		return toldChanged || lateChanged || masksChanged
	})
	return fixed
}

// forgetCured drops the cured problems, once no unchecked edit can have brought one back.
func (l *ledger) forgetCured() {
	if len(l.Unchecked) == 0 {
		clear(l.Cured)
	}
}

// doubtCured has the cured problems looked for again, as late ones are. The old
// text of a debt may have had them, so its check would excuse one that is back.
func (l *ledger) doubtCured() {
	for path, list := range l.Cured {
		for _, known := range list {
			l.Late.add(l.news(check.Files{path: known}))
		}
	}
	clear(l.Cured)
}

// news returns those of some problems that are neither told nor waiting to be.
func (l *ledger) news(found check.Files) check.Files {
	return check.Subtract(found, l.Introduced.among(found), l.Late.among(found))
}

// Remaining counts the errors that the session has been told of, and that are not known to be cured.
func (s *Session) Remaining() (remaining int) {
	s.update(func(l *ledger) bool {
		for path, list := range l.Introduced {
			if errors, _ := count(list); errors > 0 && workspace.Stamp(path) != "" {
				remaining += errors
			}
		}
		return false
	})
	return remaining
}

// Late returns the files that have problems of which the session has not been told.
func (s *Session) Late() (paths []string) {
	s.update(func(l *ledger) bool {
		before := len(l.Late)
		maps.DeleteFunc(l.Late, func(path string, _ []check.Known) bool { return workspace.Stamp(path) == "" })
		paths = l.Late.paths()
		return len(l.Late) != before
	})
	return paths
}

// TellLate returns those of some current problems that are late, with what
// else must be said of earlier edits, and takes it all as told.
func (s *Session) TellLate(now check.Files) (late check.Files, remarks []string) {
	s.update(func(l *ledger) bool {
		late = l.tellLate(now)
		if len(late) > 0 {
			remarks = l.Caveats
		}
		if len(l.Late) == 0 {
			l.Caveats = nil
		}
		remarks = slices.Concat(remarks, l.Misses)
		l.Misses = nil
		return len(late)+len(remarks) > 0
	})
	return late, remarks
}

func (l *ledger) tellLate(now check.Files) check.Files {
	late := l.Late.among(now)
	l.Late.remove(late)
	outside := l.Outside.among(late)
	l.Introduced.add(check.Subtract(late, outside))
	maps.DeleteFunc(l.Outside, func(path string, _ []check.Known) bool { return len(l.Late[path]) == 0 })
	return late
}

// Introduced returns the files in which the session has introduced problems, told or not.
func (s *Session) Introduced() (paths []string) {
	s.update(func(l *ledger) bool {
		paths = slices.Concat(l.Introduced.paths(), l.Late.paths())
		return false
	})
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Own returns those of some current problems that the session introduced, and takes them as told.
func (s *Session) Own(now check.Files) (own check.Files) {
	s.update(func(l *ledger) bool {
		late := l.tellLate(now)
		own = l.Introduced.among(now)
		return len(late) > 0
	})
	return own
}
