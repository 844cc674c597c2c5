package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houstonlsp/houston-lsp/host/internal/frame"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// forgiving returns a transport that answers a malformed line with an error. The SDK's own would end the connection.
func forgiving(in io.Reader, out io.Writer) mcp.Transport {
	lines, sound := io.Pipe()
	answers := &sharedWriter{out: out}
	go func() {
		reader := bufio.NewReader(in)
		for {
			line, err := readLine(reader)
			if code := faultIn(line); code != 0 {
				_, _ = fmt.Fprintf(answers, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"the line is not one JSON-RPC message"}}`+"\n", code)
			} else if len(line) > 0 {
				_, _ = sound.Write(append(line, '\n'))
			}
			if err != nil {
				_ = sound.Close()
				return
			}
		}
	}()
	return &mcp.IOTransport{Reader: lines, Writer: answers}
}

// readLine keeps no more of a line than the limit of a message.
func readLine(reader *bufio.Reader) (line []byte, err error) {
	for more := true; more && err == nil; {
		var part []byte
		part, more, err = reader.ReadLine()
		if len(line) < frame.MaxSize {
			line = append(line, part...)
		}
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte(text.BOM))), err
}

// faultIn returns the JSON-RPC code of what is wrong with a line, or 0.
func faultIn(line []byte) int {
	if len(line) == 0 {
		return 0
	}
	if !json.Valid(line) {
		return jsonrpc.CodeParseError
	}
	// This refuses a batch too, which the protocol has dropped and on which the SDK ends the connection.
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return jsonrpc.CodeInvalidRequest
	}
	return 0
}

// A sharedWriter keeps whole writes apart.
type sharedWriter struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *sharedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.out.Write(p)
}

func (*sharedWriter) Close() error { return nil }
