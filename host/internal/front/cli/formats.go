package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/houstonlsp/houston-lsp/host"
)

// This file writes a report for CI.

type object = map[string]any

// formats has the printers that --format names, besides text.
var formats = map[string]func(host.Report) error{"github": printAnnotations, "sarif": printSARIF}

// gapsOf says what has no verdict, so that CI does not show silence as proof.
func gapsOf(r host.Report) (gaps []string) {
	for line := range strings.SplitSeq(r.Text, "\n") {
		if remark, ok := strings.CutPrefix(line, "[diagnostics: "); ok && !r.Complete {
			gaps = append(gaps, strings.TrimSuffix(remark, "]"))
		}
	}
	return gaps
}

// The runner also takes ##[ anywhere in a line for a command.
var (
	inMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", "## [")
	inProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", "## [", ":", "%3A", ",", "%2C")
)

// printAnnotations writes the workflow commands of GitHub Actions.
func printAnnotations(r host.Report) error {
	for _, p := range r.Problems {
		title := cmp.Or(strings.TrimSpace(p.Source+" "+p.Code), "houston-lsp")
		fmt.Printf("::%s file=%s,line=%d,col=%d,title=%s::%s\n",
			p.Severity, inProperty.Replace(p.Path), p.Line, p.Column, inProperty.Replace(title), inMessage.Replace(p.Message))
	}
	for _, gap := range gapsOf(r) {
		fmt.Printf("::warning title=houston-lsp::%s\n", inMessage.Replace(gap))
	}
	return nil
}

// printSARIF writes one run of SARIF 2.1.0.
func printSARIF(r host.Report) error {
	results, notifications := []object{}, []object{}
	for _, p := range r.Problems {
		place := object{
			"artifactLocation": object{"uri": (&url.URL{Path: p.Path}).String()},
			"region":           object{"startLine": p.Line, "startColumn": p.Column},
		}
		results = append(results, object{
			"ruleId": cmp.Or(p.Code, p.Source, p.Severity), "level": p.Severity,
			"message": object{"text": p.Message}, "locations": []object{{"physicalLocation": place}},
		})
	}
	for _, gap := range gapsOf(r) {
		notifications = append(notifications, object{"level": "warning", "message": object{"text": gap}})
	}
	return printJSON(object{"version": "2.1.0", "runs": []object{{
		"tool":        object{"driver": object{"name": "houston-lsp"}},
		"invocations": []object{{"executionSuccessful": r.Complete, "toolExecutionNotifications": notifications}},
		"columnKind":  "utf16CodeUnits",
		"results":     results,
	}}})
}
