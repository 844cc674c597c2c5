//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// scripted is a language server for the faults that a real one won't produce on
// demand. The test binary becomes one when its first argument is "server". Its
// arguments are the project, traits, and METHOD=JSON for canned answers.
//
// In a text, a line with ERR, WARN or HINT has such a problem, and one with
// "needs X" has an error unless some file has "gives X". @crash, @deaf and
// @mute make the server exit, stop reading and stop answering; @gate holds its
// answer, and logs, until the project has a file named open; @slow takes 50 ms.
type scripted struct {
	root   string
	traits []string
	mu     sync.Mutex
	open   map[string]string
	flawed map[string]bool // the last push had problems
}

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		TextDocument struct {
			URI, Text string
			Version   int
		}
		ContentChanges []struct{ Text string }
		Position       sdk.Position
		NewName        string
		Text           *string
	}
	Result json.RawMessage
}

func (s *scripted) has(trait string) bool { return slices.Contains(s.traits, trait) }

func (s *scripted) send(members map[string]any) {
	members["jsonrpc"] = "2.0"
	body, _ := json.Marshal(members)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.has("noisy") {
		fmt.Print("a stray line\npartial ")
	}
	fmt.Printf("Content-Length: %d\r\n\r\n%s", len(body), body)
}

func next(in *bufio.Reader) (m message) {
	var size int
	if _, err := fmt.Fscanf(in, "Content-Length: %d\n\n", &size); err != nil {
		return message{Method: "exit"}
	}
	body := make([]byte, size)
	_, _ = io.ReadFull(in, body)
	_ = json.Unmarshal(body, &m)
	return m
}

func runScripted(args []string) {
	s := &scripted{root: args[0], traits: args[1:], open: map[string]string{}, flawed: map[string]bool{}}
	switch {
	case s.has("child"):
		time.Sleep(10 * time.Minute)
	case s.has("broken"):
		fmt.Fprintln(os.Stderr, "cannot load the grammar")
		syscall.Exit(7)
	case s.has("usage"):
		fmt.Println("usage: server --stdio")
		syscall.Exit(0)
	case s.has("stubborn"):
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
		child := exec.Command(os.Args[0], "server", s.root, "child")
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		_ = child.Start()
		defer time.Sleep(10 * time.Minute)
	}
	for in := bufio.NewReader(os.Stdin); ; {
		switch m := next(in); m.Method {
		case "exit":
			return
		case "initialize":
			s.initialize(m, in)
		case "textDocument/didOpen", "textDocument/didChange":
			s.edited(m)
		case "textDocument/didSave":
			m.Params.TextDocument.Text = *m.Params.Text
			s.edited(m)
		case "textDocument/didClose":
			delete(s.open, sdk.Path(m.Params.TextDocument.URI))
		default:
			if m.ID != nil && m.Method != "" {
				s.answer(m)
			}
		}
	}
}

func (s *scripted) awaitGate() {
	_ = os.WriteFile(filepath.Join(os.Getenv("HOME"), "waiting"), nil, 0o600)
	for _, err := os.Stat(filepath.Join(s.root, "open")); err != nil; _, err = os.Stat(filepath.Join(s.root, "open")) {
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *scripted) initialize(m message, in *bufio.Reader) {
	if s.has("slow-start") {
		s.awaitGate()
	}
	if s.has("demanding") {
		for _, method := range []string{"workspace/configuration", "client/registerCapability", "workspace/diagnostic/refresh", "made/up"} {
			s.send(map[string]any{"id": method, "method": method, "params": map[string]any{"items": []any{map[string]string{"section": "a.b"}}}})
			if next(in).Result == nil {
				syscall.Exit(1)
			}
		}
	}
	capabilities := map[string]any{"textDocumentSync": 1}
	if s.has("on-save") {
		capabilities["textDocumentSync"] = map[string]any{"change": 1, "openClose": true, "save": map[string]bool{"includeText": true}}
	}
	if s.has("unwilling") {
		s.send(map[string]any{"id": m.ID, "error": map[string]any{"code": 0, "message": "no licence"}})
		return
	}
	if !s.has("bare") {
		for name := range strings.FieldsSeq("hover definition references rename documentSymbol workspaceSymbol") {
			capabilities[name+"Provider"] = true
		}
	}
	if !s.has("push") && !s.has("late-pull") {
		capabilities["diagnosticProvider"] = map[string]bool{"interFileDependencies": !s.has("alone")}
	}
	s.send(map[string]any{"id": m.ID, "result": map[string]any{"capabilities": capabilities}})
}

func (s *scripted) edited(m message) {
	document := m.Params.TextDocument
	path, content := sdk.Path(document.URI), document.Text
	if len(m.Params.ContentChanges) > 0 {
		content = m.Params.ContentChanges[0].Text
	}
	if onDisk, err := os.ReadFile(path); err == nil && s.has("from-disk") {
		content = string(onDisk)
	}
	old := s.diagnostics(s.open[path])
	s.open[path] = content
	if i := slices.Index(s.traits, "late-pull"); i >= 0 {
		s.traits = slices.Delete(s.traits, i, i+1)
		registration := object{"id": "pull", "method": "textDocument/diagnostic", "registerOptions": object{"interFileDependencies": true}}
		s.send(object{"id": "register", "method": "client/registerCapability", "params": object{"registrations": []any{registration}}})
	}
	switch {
	case strings.Contains(content, "@crash"):
		fmt.Fprintln(os.Stderr, "out of cheese")
		syscall.Exit(3)
	case strings.Contains(content, "@deaf"):
		time.Sleep(10 * time.Minute)
	case !s.has("push") || strings.Contains(content, "@mute") || s.has("on-save") && m.Method != "textDocument/didSave":
		return
	}
	push := func(version any, diagnostics []any) {
		if s.has("unversioned") {
			version = nil
		}
		s.send(map[string]any{"method": "textDocument/publishDiagnostics", "params": map[string]any{"uri": document.URI, "version": version, "diagnostics": diagnostics}})
	}
	var delay time.Duration
	if s.has("stale") {
		push(document.Version-1, old)
		delay = 700 * time.Millisecond
	}
	if s.has("twice") {
		push(document.Version, []any{})
		delay = 20 * time.Millisecond
	}
	now := s.diagnostics(content)
	if s.has("quiet-when-clean") && len(now) == 0 && !s.flawed[path] {
		return
	}
	s.flawed[path] = len(now) > 0
	time.AfterFunc(delay, func() { push(document.Version, now) })
}

func (s *scripted) texts() map[string]string {
	texts := map[string]string{}
	entries, _ := os.ReadDir(".")
	dir, _ := os.Getwd()
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); filepath.Ext(path) == ".s1" {
			content, _ := os.ReadFile(path)
			if texts[path] = string(content); s.open[path] != "" {
				texts[path] = s.open[path]
			}
		}
	}
	return texts
}

func span(line, from, to int) map[string]any {
	return map[string]any{"start": sdk.Position{Line: line, Character: from}, "end": sdk.Position{Line: line, Character: to}}
}

var needsPattern = regexp.MustCompile(`needs (\w+)`)

func (s *scripted) diagnostics(content string) []any {
	found := []any{}
	for n, line := range strings.Split(content, "\n") {
		severity := 1 + slices.IndexFunc([]string{"ERR", "WARN", "INFO", "HINT"}, func(word string) bool { return strings.Contains(line, word) })
		for _, need := range needsPattern.FindAllStringSubmatch(line, -1) {
			given := false
			for _, other := range s.texts() {
				given = given || strings.Contains(other, "gives "+need[1])
			}
			if !given {
				severity, line = 1, "something is not given"
			}
		}
		if strings.Contains(line, ")]}") {
			severity = 1
		}
		if unquoted, err := strconv.Unquote(strings.TrimPrefix(line, "ERR ")); err == nil {
			line = unquoted // a message that is not the line's own text
		}
		if severity > 0 {
			found = append(found, map[string]any{"range": span(n, 0, 1), "severity": severity, "code": 7, "message": line})
		}
	}
	return found
}

func (s *scripted) answer(m message) {
	reply := map[string]any{"id": m.ID, "result": nil}
	if s.has("noisy") {
		reply["error"] = nil
	}
	content := s.open[sdk.Path(m.Params.TextDocument.URI)]
	if strings.Contains(content, "@gate") {
		s.awaitGate()
	}
	if strings.Contains(content, "@slow") {
		time.Sleep(50 * time.Millisecond)
	}
	switch {
	case strings.Contains(content, "@mute"):
		return
	case strings.Contains(content, "@refuse"):
		reply = map[string]any{"id": m.ID, "error": map[string]any{"code": -32603, "message": "no project"}}
	case m.Method == "textDocument/diagnostic":
		reply["result"] = map[string]any{"kind": "full", "items": s.diagnostics(content)}
	case m.Method == "textDocument/hover":
		reply["result"] = map[string]any{"contents": "a scripted hover " + os.Getenv("GREETING")}
	case m.Method == "textDocument/rename":
		changes := map[string]any{}
		for path, content := range s.texts() {
			if strings.HasPrefix(content, "name") {
				changes[sdk.URI(path)] = []any{map[string]any{"range": span(0, 0, 4), "newText": m.Params.NewName}}
			}
		}
		reply["result"] = map[string]any{"changes": changes}
	}
	for _, trait := range s.traits {
		if canned, ok := strings.CutPrefix(trait, m.Method+"="); ok {
			reply["result"] = json.RawMessage(strings.ReplaceAll(canned, "ROOT", sdk.URI(s.root)))
		}
	}
	s.send(reply)
}
