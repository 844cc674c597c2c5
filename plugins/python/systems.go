package python

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// The servers pass in silence over the code for another system or version of Python, as under `if sys.platform == "win32":`.

// A system is what the server assumes.
type system struct {
	platform string // a value of sys.platform
	version  []int  // major and minor; nil if it is not known
}

var (
	twoNumbers  = regexp.MustCompile(`(\d+)[.,](\d+)`)
	siteVersion = regexp.MustCompile(`python(\d+\.\d+)`)
	versionTest = regexp.MustCompile(`^sys\.version_info(>=|<)(\(\d+,\d+\))$`)
)

func versionIn(text string) []int {
	match := twoNumbers.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return []int{major, minor}
}

func (v server) system() system {
	platform := strings.ToLower(cmp.Or(v.config.platform, runtime.GOOS))
	version := cmp.Or(v.config.version, siteVersion.FindString(strings.Join(v.env.sites, " ")))
	return system{choose(platform == "windows", "win32", platform), versionIn(version)}
}

func (sys system) String() string {
	if sys.version == nil {
		return sys.platform
	}
	return fmt.Sprintf("%s with Python %d.%d", sys.platform, sys.version[0], sys.version[1])
}

// decides returns the value of a condition, if that follows from the system alone.
func (sys system) decides(condition []string) (value, known bool) {
	if index(condition, "or") >= 0 {
		return sys.decidesAll(split(condition, "or"), true)
	}
	if index(condition, "and") >= 0 {
		return sys.decidesAll(split(condition, "and"), false)
	}
	if at(condition, 0) == "not" {
		value, known = sys.decides(condition[1:])
		return !value, known
	}
	if test := versionTest.FindStringSubmatch(strings.Join(condition, "")); test != nil {
		isOlder := slices.Compare(sys.version, versionIn(test[2])) < 0
		return isOlder == (test[1] == "<"), sys.version != nil
	}
	subjects := map[string]string{"sys.platform": sys.platform, "os.name": choose(sys.platform == "win32", "nt", "posix")}
	subject, known := subjects[at(condition, 0)+at(condition, 1)+at(condition, 2)]
	if !known || sys.platform == "all" {
		return false, false
	}
	literal := func(i int) string { return strings.Trim(at(condition, i), `"'`) }
	switch {
	case len(condition) == 5 && (condition[3] == "==" || condition[3] == "!=") && !isName(condition[4]):
		return (subject == literal(4)) == (condition[3] == "=="), true
	case len(condition) == 8 && condition[4] == "startswith" && !isName(condition[6]):
		return strings.HasPrefix(subject, literal(6)), true
	}
	return false, false
}

// decidesAll joins conditions by an operator whose result is decisive as soon as one of them is.
func (sys system) decidesAll(conditions [][]string, decisive bool) (value, known bool) {
	allKnown := true
	for _, condition := range conditions {
		value, known := sys.decides(condition)
		if known && value == decisive {
			return decisive, true
		}
		allKnown = allKnown && known
	}
	return !decisive, allKnown
}

// leavesOut returns the statements of a block that never run on the system.
func (sys system) leavesOut(block []*statement) (dead []*statement) {
	taken := false // an earlier branch of this `if` always is
	for i, s := range block {
		keyword, condition := s.keyword(), s.tokens[1:]
		if s.opensBlock() && len(condition) > 0 {
			condition = condition[:len(condition)-1]
		}
		taken = taken && (keyword == "elif" || keyword == "else")
		value, known := sys.decides(condition)
		isBranch := keyword == "if" || keyword == "elif"
		switch {
		case keyword == "assert" && known && !value:
			return append(dead, block[i+1:]...)
		case taken, isBranch && known && !value:
			dead = append(dead, s.body...)
		default:
			dead = append(dead, sys.leavesOut(s.body)...)
		}
		taken = taken || isBranch && known && value
	}
	return dead
}

func (sys system) leavesOutOf(text string) []*statement {
	if !strings.Contains(text, "sys.platform") && !strings.Contains(text, "os.name") && !strings.Contains(text, "sys.version_info") {
		return nil
	}
	return sys.leavesOut(parse(text).body)
}

// nameOtherSystems marks the files in which such code was edited, or uses a changed name.
func (v server) nameOtherSystems(ctx context.Context, edits []sdk.Edit, verdict *sdk.Verdict) error {
	sys := v.system()
	paths, err := v.usersOnOtherSystems(ctx, edits, verdict.Names)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		dead := render(sys.leavesOutOf(v.read(edit.Path)))
		if isSource(edit.Path) && dead != "" && dead != render(sys.leavesOutOf(string(edit.Before))) {
			paths = append(paths, edit.Path)
		}
	}
	for _, path := range paths {
		i := slices.IndexFunc(verdict.Files, func(file sdk.FileVerdict) bool { return file.Path == path })
		if i < 0 {
			i, verdict.Files = len(verdict.Files), append(verdict.Files, sdk.FileVerdict{Path: path})
		}
		file := &verdict.Files[i]
		if file.State == sdk.Unreached && file.Uncovered == "" { // the rest of it can be checked
			if *file, err = v.pull(ctx, path, false); err != nil {
				return err
			}
		}
		file.Uncovered = cmp.Or(file.Uncovered, "the server leaves out its code for systems other than "+sys.String())
	}
	return nil
}

func (v server) usersOnOtherSystems(ctx context.Context, edits []sdk.Edit, changed []string) (users []string, err error) {
	if len(changed) == 0 {
		return nil, nil
	}
	mentions, err := v.Search(ctx, changed)
	for path, words := range mentions {
		used := set{}
		for s := range walk(v.system().leavesOutOf(v.read(path))...) {
			used.add(s.tokens...)
		}
		if slices.ContainsFunc(words, used.has) {
			users = append(users, path)
		}
	}
	if err != nil || len(users) == 0 {
		return nil, err
	}
	affected, err := v.graph.Dependents(ctx, v.Session, v.impactOf(edits).changes)
	for _, edit := range edits {
		affected = append(affected, edit.Path)
	}
	return slices.DeleteFunc(users, func(path string) bool { return !slices.Contains(affected, path) }), err
}
