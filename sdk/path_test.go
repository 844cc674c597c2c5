package sdk

import "testing"

func TestADriveHasOneSpelling(t *testing.T) {
	for path, want := range map[string]string{`c:\shop\a.go`: `C:\shop\a.go`, "/shop/c:.go": "/shop/c:.go", "": ""} {
		if got := withUpperDrive(path); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
