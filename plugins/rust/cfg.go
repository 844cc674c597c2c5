package rust

import (
	"slices"
	"strings"
)

// A predicate is the condition of a cfg. The zero value always holds.
type predicate struct {
	atom     string // as rustc prints it, such as unix or feature="bulk"
	operator string // or else any, not, or "" for all
	operands []predicate
}

const featurePrefix = "feature="

func parsePredicate(s stream) predicate {
	if s.at(1) != "(" {
		if strings.HasPrefix(s.at(0), "$") || s.at(0) == "true" { // a macro's parameter may be anything
			return predicate{}
		}
		return predicate{atom: strings.Clone(s.at(0) + s.at(1) + s.at(2))}
	}
	var p predicate
	if s.at(0) != "all" {
		p.operator = strings.Clone(s.at(0))
	}
	for _, operand := range s.inside(1).list() {
		p.operands = append(p.operands, parsePredicate(operand))
	}
	return p
}

func (p predicate) always() bool { return p.atom == "" && p.operator == "" && len(p.operands) == 0 }

func (p predicate) and(q predicate) predicate {
	switch {
	case p.always():
		return q
	case q.always():
		return p
	}
	return predicate{operands: []predicate{p, q}}
}

func (p predicate) not() predicate { return predicate{operator: "not", operands: []predicate{p}} }

func (p predicate) holds(isSet func(atom string) bool) bool {
	holds := func(q predicate) bool { return q.holds(isSet) }
	switch {
	case p.atom != "":
		return isSet(p.atom)
	case p.operator == "any":
		return slices.ContainsFunc(p.operands, holds)
	case p.operator == "not":
		return !slices.ContainsFunc(p.operands, holds)
	}
	return !slices.ContainsFunc(p.operands, func(q predicate) bool { return !holds(q) })
}

// features returns those that it mentions.
func (p predicate) features() (names []string) {
	if quoted, ok := strings.CutPrefix(p.atom, featurePrefix); ok {
		return []string{unquote(quoted)}
	}
	for _, q := range p.operands {
		names = appendNew(names, q.features()...)
	}
	return names
}

func (p predicate) String() string {
	if p.atom != "" {
		return p.atom
	}
	operator, operands := p.operator, make([]string, len(p.operands))
	if operator == "" {
		operator = "all"
	}
	for i, q := range p.operands {
		operands[i] = q.String()
	}
	return operator + "(" + strings.Join(operands, ", ") + ")"
}
