package conversation

import (
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file keeps the problems that a conversation has introduced, or is to be told of.

const setsPerFile = 16

// A shelf is the problems of one source and one standing.
type shelf struct {
	book
	source   check.Source
	standing standing
}

func (b book) shelf(source check.Source, s standing) shelf { return shelf{b, source, s} }

func (s shelf) holds(set *problemSet) bool {
	return set.Source == s.source && set.Standing == s.standing
}

// in returns what each of several checks found in a file, the oldest first.
func (s shelf) in(path string) (found []match.Known) {
	for _, set := range s.Problems[path] {
		if !s.holds(set) {
			continue
		}
		if set.text == nil {
			set.text = s.texts.get(set.Text)
		}
		if set.text == nil {
			set.text = new("") // its problems then match by their words alone
		}
		found = append(found, match.Known{Text: *set.text, Diagnostics: set.Diagnostics})
	}
	return found
}

// replace sets all that the shelf has of a file.
func (s shelf) replace(path string, all []match.Known) {
	if len(all) > setsPerFile { // fold the oldest into the next, so that a long conversation stays small
		all = append([]match.Known{all[1].With(all[0])}, all[2:]...)
	}
	sets := slices.DeleteFunc(s.Problems[path], s.holds)
	for _, known := range all {
		sets = append(sets, &problemSet{s.source, s.standing, s.texts.put(known.Text), known.Diagnostics, &known.Text})
	}
	s.Problems[path] = sets
	if len(sets) == 0 {
		delete(s.Problems, path)
	}
}

func (s shelf) add(found match.Files) {
	for path, file := range found {
		s.replace(path, append(s.in(path), file))
	}
}

// remove drops the problems that are among some current ones.
func (s shelf) remove(now match.Files) {
	for path := range now {
		var rest []match.Known
		for _, known := range s.in(path) {
			if left, ok := match.Subtract(match.Files{path: known}, now)[path]; ok {
				rest = append(rest, left)
			}
		}
		s.replace(path, rest)
	}
}

// layers returns the problems of some files in the form that the matcher takes.
func (s shelf) layers(files match.Files) (layers []match.Files) {
	for path := range files {
		for i, known := range s.in(path) {
			if i == len(layers) {
				layers = append(layers, match.Files{})
			}
			layers[i][path] = known
		}
	}
	return layers
}

// among returns those of some current problems that are on the shelf. Each is looked for in its own file.
func (s shelf) among(now match.Files) match.Files {
	held := match.Files{}
	for path, file := range now {
		one := match.Files{path: file}
		maps.Copy(held, match.Intersect(one, s.layers(one)...))
	}
	return held
}

// pathsWith returns the files that have problems of any of some standings.
func (b book) pathsWith(standings ...standing) (paths []string) {
	for path, sets := range b.Problems {
		if slices.ContainsFunc(sets, func(set *problemSet) bool { return slices.Contains(standings, set.Standing) }) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// forgetDeleted drops the problems of the files that are gone.
func (b book) forgetDeleted(paths []string) (existing []string) {
	return slices.DeleteFunc(paths, func(path string) bool {
		isGone := workspace.Stamp(path) == ""
		if isGone {
			delete(b.Problems, path)
		}
		return isGone
	})
}

// remaining counts the errors that the conversation has been told of, and that are not known to be fixed.
func (b book) remaining() (errors int) {
	for path, sets := range b.Problems {
		for _, set := range sets {
			if set.Standing == told && workspace.Stamp(path) != "" {
				errors += match.Known{Diagnostics: set.Diagnostics}.Errors()
			}
		}
	}
	return errors
}

// markTold enters the problems that are going into a report.
func (b book) markTold(found check.Problems, outside bool) {
	for source, files := range found {
		b.shelf(source, untold).remove(files)
		b.shelf(source, untoldOutside).remove(files)
		if !outside {
			b.shelf(source, told).add(files)
		}
	}
}

// keepUntold enters, for a later report, the problems that are neither told nor waiting to be.
func (b book) keepUntold(found check.Problems, outside bool) {
	for source, files := range found {
		files = match.Subtract(files, b.shelf(source, told).among(files), b.shelf(source, untold).among(files))
		if outside {
			shelf := b.shelf(source, untoldOutside)
			shelf.add(match.Subtract(files, shelf.among(files)))
		} else {
			b.shelf(source, untoldOutside).remove(files)
			b.shelf(source, untold).add(files)
		}
	}
}

// takeUntold returns those of some current problems that have a standing, and marks them told.
func (b book) takeUntold(now check.Problems, s standing) (taken check.Problems) {
	for source, files := range now {
		taken = taken.With(source, b.shelf(source, s).among(files))
	}
	b.markTold(taken, s == untoldOutside)
	return taken
}

// observe drops what a verdict on the disk shows to be fixed, and counts the errors among it that had been told.
func (b book) observe(v *check.Verdict, edited []string) (fixedErrors int) {
	if len(b.Problems) > 0 {
		b.shelf(v.Source, untold).observe(v, edited)
		b.shelf(v.Source, untoldOutside).observe(v, edited)
		fixedErrors = b.shelf(v.Source, told).observe(v, edited)
	}
	b.observeMasks(v)
	return fixedErrors
}

func (s shelf) observe(v *check.Verdict, edited []string) (fixedErrors int) {
	// A problem can move between the files of one edit, and is then still the conversation's.
	fixedErrors = s.observeGroup(v, edited)
	isEdited := map[string]bool{}
	for _, path := range edited {
		isEdited[path] = true
	}
	for path, sets := range s.Problems {
		if !isEdited[path] && v.File(path).Proven() > sdk.Masked && slices.ContainsFunc(sets, s.holds) {
			fixedErrors += s.observeGroup(v, []string{path})
		}
	}
	return max(0, fixedErrors)
}

func (s shelf) observeGroup(v *check.Verdict, paths []string) (fixedErrors int) {
	now := match.Files{}
	for _, path := range paths {
		now[path] = v.File(path).Known
	}
	standing := match.Intersect(now, s.layers(now)...)
	for _, path := range paths {
		had, kept := s.in(path), s.outOfSight(path, v)
		if file, ok := standing[path]; ok {
			kept = append(kept, file)
		}
		errorsBefore, before := count(had)
		errorsAfter, after := count(kept)
		if before == after {
			continue
		}
		for _, known := range had {
			if s.standing != untoldOutside {
				s.shelf(s.source, fixed).add(match.Subtract(match.Files{path: known}, now))
			}
		}
		s.replace(path, kept)
		fixedErrors += errorsBefore - errorsAfter
	}
	return fixedErrors
}

// outOfSight returns the problems of a file that a verdict neither shows nor rules out.
func (s shelf) outOfSight(path string, v *check.Verdict) (kept []match.Known) {
	file, had := v.File(path), s.in(path)
	if len(had) == 0 || workspace.Stamp(path) == "" {
		return nil
	}
	for _, known := range had {
		hidden := known.Filter(func(d sdk.Diagnostic) bool { return file.Proven() < match.Level(d) })
		if left, ok := match.Subtract(match.Files{path: hidden}, match.Files{path: file.Known})[path]; ok {
			kept = append(kept, left)
		}
	}
	return kept
}

func count(list []match.Known) (errors, all int) {
	for _, known := range list {
		errors += known.Errors()
		all += len(known.Diagnostics)
	}
	return errors, all
}

// recheckFixed has the fixed problems looked for again. A baseline would hide one that came back if it
// is in the old text of a pending change, or went away only for a moment, as while a formatter had emptied a file.
func (b book) recheckFixed() {
	for _, path := range b.pathsWith(fixed) {
		for _, set := range slices.Clone(b.Problems[path]) {
			for _, known := range b.shelf(set.Source, fixed).in(path) {
				b.keepUntold(check.Problems{set.Source: {path: known}}, false)
			}
		}
	}
	b.forgetFixed()
}

func (b book) forgetFixed() {
	for _, path := range b.pathsWith(fixed) {
		b.Problems[path] = slices.DeleteFunc(b.Problems[path], func(set *problemSet) bool { return set.Standing == fixed })
		if len(b.Problems[path]) == 0 {
			delete(b.Problems, path)
		}
	}
}
