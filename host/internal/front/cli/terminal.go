package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/report"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

var coloured = sync.OnceValue(func() bool {
	return isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
})

func (c colour) on(s string) string {
	if !coloured() || s == "" {
		return s
	}
	return "\x1b[" + string(c) + "m" + s + "\x1b[0m"
}

func severityColour(severity string) colour {
	if severity == "error" {
		return red
	}
	return yellow
}

// showProgress shows on a terminal what the servers are doing, until the returned function is called.
func (r run) showProgress() (stop func()) {
	if !isTerminal(os.Stderr) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(r.ctx)
	var shown sync.WaitGroup
	shown.Go(func() {
		const eraseLine = "\r\x1b[K"
		progress := progress{began: time.Now()}
		ticks, written := time.Tick(250*time.Millisecond), false
		for {
			select {
			case <-ctx.Done():
				if written {
					fmt.Fprint(os.Stderr, eraseLine)
				}
				return
			case <-ticks:
			}
			var running rpc.Servers
			_ = r.Call(ctx, rpc.ListServers, nil, &running)
			servers := slices.DeleteFunc(running.Servers, func(s host.Server) bool { return s.Project != string(r.Root) })
			if line := progress.line(servers); line != "" {
				fmt.Fprint(os.Stderr, eraseLine, line)
				written = true
			}
		}
	})
	return func() {
		cancel()
		shown.Wait()
	}
}

type progress struct {
	began time.Time
	total int // the most files that have been owed at once
}

// line returns a bar of the files that have been checked, or says which server is loading.
func (p *progress) line(servers []host.Server) string {
	const width = 24
	owed, seconds := 0, time.Since(p.began).Seconds()
	for _, s := range servers {
		if s.State == "loading" {
			return fmt.Sprintf("%s is loading the project… %.0fs", text.OneLine(s.Name, 40), seconds)
		}
		if s.State == "checking" {
			return fmt.Sprintf("%s is running… %.0fs", text.OneLine(s.Name, 40), seconds)
		}
		owed += s.Owed
	}
	p.total = max(p.total, owed)
	if p.total == 0 {
		return ""
	}
	done := p.total - owed
	filled := width * done / p.total
	return fmt.Sprintf("[%s%s] %d of %d files, %.0fs", strings.Repeat("█", filled), strings.Repeat("░", width-filled), done, p.total, seconds)
}

// printReport writes a report's heading, a row for each problem, and its remarks.
func printReport(r host.Report, source func(rel string) string) {
	lines := slices.DeleteFunc(strings.Split(r.Text, "\n"), func(line string) bool { return !strings.HasPrefix(line, "[diagnostics: ") })
	if len(r.Problems) > 0 && len(lines) > 0 {
		fmt.Println(bold.on(lines[0]))
		lines = lines[1:]
	}
	for _, p := range r.Problems {
		printProblem(p, source)
	}
	if rest := r.Errors + r.Warnings - len(r.Problems); rest > 0 {
		fmt.Println("… and", text.Count(rest, "more problem"))
	}
	for _, line := range lines {
		fmt.Println(bold.on(line))
	}
}

// printProblem adds, on a terminal, the source line.
func printProblem(p host.Problem, source func(rel string) string) {
	row := userdir.ShowFolders(report.Row(report.Problem(p)))
	rest, isPlain := strings.CutPrefix(row, placeOf(p)+" "+p.Severity)
	if !isPlain || !isTerminal(os.Stdout) {
		fmt.Println(row)
		return
	}
	fmt.Println(bold.on(placeOf(p)), severityColour(p.Severity).on(p.Severity)+rest)
	if excerpt, lead := text.Split(source(p.Path)).Excerpt(p.Line, p.Column); p.Excerpt != "" {
		fmt.Printf("    %s\n    %s%s\n", faint.on(excerpt), strings.Repeat(" ", lead), severityColour(p.Severity).on("^"))
	}
}

func placeOf(p host.Problem) string { return fmt.Sprintf("%s:%d:%d", p.Path, p.Line, p.Column) }

func printDiff(diff string) {
	if !isTerminal(os.Stdout) {
		fmt.Print(diff) // byte for byte, for git apply
		return
	}
	for line := range strings.Lines(text.Printable(diff)) {
		line = strings.TrimSuffix(line, "\n")
		switch {
		case strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "+++ "):
			line = bold.on(line)
		case strings.HasPrefix(line, "@@"):
			line = cyan.on(line)
		case strings.HasPrefix(line, "-"):
			line = red.on(line)
		case strings.HasPrefix(line, "+"):
			line = green.on(line)
		}
		fmt.Println(line)
	}
}

func confirm(ctx context.Context, question string) bool {
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		return false
	}
}
