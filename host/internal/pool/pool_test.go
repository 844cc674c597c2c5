package pool

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
)

func TestAServerThatKeepsCrashingIsLeftAloneForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		target, log := &Target{Server: sdk.Server{Name: "toy"}}, &crashLog{}
		for range crashLimit {
			if err := log.backoff(target); err != nil {
				t.Fatalf("too early: %v", err)
			}
			log.add(target, errors.New("out of memory"))
		}
		if err := log.backoff(target); err == nil || !strings.Contains(err.Error(), "out of memory") {
			t.Errorf("after %d crashes: %v", crashLimit, err)
		}
		<-time.After(crashBackoff)
		if err := log.backoff(target); err != nil {
			t.Errorf("after the pause: %v", err)
		}
	})
}

func TestOldCrashesAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		target, log := &Target{}, &crashLog{}
		for range 2 * crashLimit {
			<-time.After(crashWindow)
			log.add(target, errors.New("killed"))
			if err := log.backoff(target); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestWarningsAreNoComplaints(t *testing.T) {
	verdict := sdk.Verdict{Files: []sdk.FileVerdict{{Path: "a", Diagnostics: []sdk.Diagnostic{
		{Severity: sdk.Warning, Message: "unused"}, {Severity: sdk.Error, Message: "no such file"},
	}}}}
	if got := complaintsIn(verdict, nil); !slices.Equal(got, []complaint{{"a", "no such file"}}) {
		t.Errorf("got %v", got)
	}
}
