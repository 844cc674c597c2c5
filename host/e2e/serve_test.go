//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"testing"
)

// A wire is `serve` with nothing between the test and its bytes.
type wire struct {
	t   *testing.T
	in  io.WriteCloser
	out *bufio.Reader
}

func (w *world) wire(t *testing.T, command ...string) *wire {
	cmd := w.command(command[0], command[1:]...)
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		must(t, cmd.Wait())
	})
	return &wire{t, in, bufio.NewReader(out)}
}

func (w *wire) send(body string) { fmt.Fprintf(w.in, "Content-Length: %d\r\n\r\n%s", len(body), body) }

func (w *wire) receive() string {
	var size int
	_, err := fmt.Fscanf(w.out, "Content-Length: %d\n\n", &size)
	must(w.t, err)
	body := make([]byte, size)
	_, err = io.ReadFull(w.out, body)
	must(w.t, err)
	return string(body)
}

func TestMalformedRequests(t *testing.T) {
	t.Parallel()
	s := newWorld(t, nil).wire(t, program(t), "serve")
	for body, want := range map[string][]string{
		`{"id":1,"method":`: {"-32700", "invalid_request", `"id":1`},
		`[1]`:               {"-32600", `"id":null`},
		`{"id":2}`:          {"-32600", `"id":2`},
		"":                  {"-32700"},
		`{"id":3,"method":"doctor","params":[1]}`: {"invalid_params"},
	} {
		s.send(body)
		wantText(t, s.receive(), want...)
	}
	fmt.Fprintln(s.in, `{"id":5,"method":"tools/list"}`)
	wantText(t, s.receive(), "Content-Length header")
	s.send(`{"jsonrpc":"2.0","id":6,"method":"tools/list"}`)
	wantText(t, s.receive(), `"result":{"tools":[]}`)
}

func TestACancelledCheckIsOutstanding(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "ERR @gate\n"})
	s := w.wire(t, program(t), "serve")
	s.send(`{"id":1,"method":"edits/check","params":{"changes":[{"path":"a.s1","before":""}]}}`)
	s.send(`{"method":"$/cancelRequest","params":{"id":1}}`)
	wantText(t, s.receive(), `"kind":"cancelled"`)
	w.openGate()
	s.send(`{"id":2,"method":"edits/outstanding"}`)
	wantText(t, s.receive(), "1 error left", "a.s1:1:1")
}

func TestOneOfThreeWaitersCancels(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "name\n"}, "slow-start")
	s := w.wire(t, program(t), "serve")
	hover := func(id int) {
		s.send(toJSON(object{"id": id, "method": "tools/call", "params": object{"name": "lsp_hover", "arguments": atName}}))
	}
	hover(1)
	w.awaitGate()
	server := w.processes("server")
	hover(2)
	hover(3)
	s.send(`{"method":"$/cancelRequest","params":{"id":1}}`)
	wantText(t, s.receive(), `"id":1`, "-32800", `"kind":"cancelled"`)
	w.openGate()
	wantText(t, s.receive(), "a scripted hover")
	wantText(t, s.receive(), "a scripted hover")
	if now := w.processes("server"); len(now) != 1 || now[0] != server[0] {
		t.Errorf("the server was %v, and is %v", server, now)
	}
}
