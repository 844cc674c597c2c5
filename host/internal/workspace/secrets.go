package workspace

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file finds the secrets in credential files, so that they can be struck from servers' messages.

const (
	secretMark = "<credential>"

	shortestSecret    = 6 // shorter values, such as "true" or a port, are everywhere
	shortestWord      = 3
	largestSecretFile = 1 << 20
)

// A secretSet is what the project's credential files hold.
type secretSet struct {
	clock string // when they were read

	phrases   []string          // lines and values, the longest first
	anyPhrase *strings.Replacer // a quick test for all of them at once

	// A compiler cuts a value into tokens, and quotes one. These are in lower case.
	words map[string]bool

	keys map[string]string // each variable that a file sets, and that file
}

// secrets returns the present set.
func (x *Index) secrets() *secretSet {
	clock := x.CredentialClock()
	if known := x.secretSet.Load(); known != nil && known.clock == clock {
		return known
	}
	fresh := x.readSecrets(x.Credentials())
	fresh.clock = clock
	x.secretSet.Store(fresh)
	return fresh
}

func (r Root) readSecrets(files []string) *secretSet {
	s := &secretSet{words: map[string]bool{}, keys: map[string]string{}}
	for _, file := range files {
		content, _ := r.Read(file)
		for line := range strings.Lines(content[:min(len(content), largestSecretFile)]) {
			isGitSetting := !IsCredential(file) && strings.HasSuffix(file, "config") && !credentialInGitConfig.MatchString(line)
			if !isGitSetting {
				s.addLine(file, strings.TrimSpace(line))
			}
		}
	}
	s.phrases = slices.DeleteFunc(s.phrases, func(phrase string) bool { return len(phrase) < shortestSecret })
	slices.SortFunc(s.phrases, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	s.phrases = slices.Compact(s.phrases)
	var pairs []string
	for _, phrase := range s.phrases {
		pairs = append(pairs, phrase, "")
	}
	s.anyPhrase = strings.NewReplacer(pairs...)
	return s
}

var (
	valuePatterns = []*regexp.Regexp{
		regexp.MustCompile(`(?:^|[=:,\[]|\bpassword)\s*(?:"([^"]*)"\s*(?:[^:\s]|$)|'([^']*)')`),
		regexp.MustCompile(`(?:[=:]|\bpassword)\s*([^\s"'{\[]+)`),
		regexp.MustCompile(`^[\w ]+=([^"'#]+)`), // with spaces
	}
	passwordInURL = regexp.MustCompile(`://(?:[^/:@]*:)?([^/@]+)@`)
	variable      = regexp.MustCompile(`^(?:export\s+)?([A-Z][A-Z0-9_]{3,})\s*=`)

	plainWord  = regexp.MustCompile(`^[a-z]{1,12}$`)
	secretive  = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|auth|cred|private|salt|pin\b`)
	isEveryday = regexp.MustCompile(`(?i)^(true|false|null|none|yes|off|https?|\d{1,3})$`).MatchString
)

// addLine takes in a line and its values. A plain word such as "postgres" is
// also a name in the code, so it counts only on a line that speaks of secrets.
func (s *secretSet) addLine(file, line string) {
	s.phrases = append(s.phrases, line)
	if match := variable.FindStringSubmatch(line); match != nil {
		s.keys[match[1]] = file
	}
	speaksOfSecrets := secretive.MatchString(line)
	var values []string
	for _, pattern := range valuePatterns {
		for _, match := range pattern.FindAllStringSubmatch(line, -1) {
			values = append(values, strings.TrimSpace(cmp.Or(match[1:]...)))
		}
	}
	for _, value := range values {
		if speaksOfSecrets || !plainWord.MatchString(value) {
			s.phrases = append(s.phrases, value)
		}
		s.addWords(value, speaksOfSecrets)
	}
	for _, match := range passwordInURL.FindAllStringSubmatch(line, -1) {
		s.phrases = append(s.phrases, match[1])
		s.addWords(match[1], true)
	}
	if len(values) == 0 { // a token on its own, or a comment
		s.addWords(line, false)
	}
}

// addWords takes all the words of a value that is known to be secret, and of any other those that look made up.
func (s *secretSet) addWords(value string, isSecret bool) {
	for _, word := range wordPattern.FindAllString(value, -1) {
		if len(word) >= shortestWord && !isEveryday(word) && (isSecret || looksMadeUp(word)) {
			s.words[strings.ToLower(word)] = true
		}
	}
}

// looksMadeUp tells a token from a word of a language.
func looksMadeUp(word string) bool {
	const longestWord = 12
	hasDigit := strings.ContainsFunc(word, unicode.IsDigit)
	mixesCases := strings.ToLower(word[1:]) != word[1:] && strings.ToUpper(word) != word
	return len(word) > longestWord || len(word) >= shortestSecret && (hasDigit || mixesCases)
}

var wordPattern = regexp.MustCompile(`[\pL\pN_]+`)

// strike removes the secrets from a message, but for those that also stand in source.
func (s *secretSet) strike(message, source string) string {
	if s.anyPhrase.Replace(message) != message {
		for _, phrase := range s.phrases {
			if strings.Contains(message, phrase) && !strings.Contains(source, phrase) {
				message = strings.ReplaceAll(message, phrase, secretMark)
			}
		}
	}
	if len(s.words) == 0 {
		return message
	}
	var struck strings.Builder
	copied := 0
	for _, span := range wordPattern.FindAllStringIndex(message, -1) {
		word := message[span[0]:span[1]]
		if !s.words[strings.ToLower(word)] || strings.Contains(source, word) {
			continue
		}
		// A password may be "this is not a test", and the message's own words must stay.
		if !isLetters(word) || looksMadeUp(word) || isQuoted(message[:span[0]], message[span[1]:]) {
			struck.WriteString(message[copied:span[0]] + secretMark)
			copied = span[1]
		}
	}
	return struck.String() + message[copied:]
}

// isQuoted reports whether a message cites the word that stands between two texts, as in 'x' or "undefined: x".
func isQuoted(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	return strings.ContainsRune("'\"`‘“", last) || strings.HasSuffix(before, ": ") && after == ""
}

func isLetters(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })
}

// CredentialVariables returns the variables that credential files set, each with its file. The caller must not change them.
func (x *Index) CredentialVariables() map[string]string { return x.secrets().keys }
