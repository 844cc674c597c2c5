// Package frame is a JSON-RPC stream with Content-Length framing that holds up
// against a bad peer. The library's own stream trusts a header enough to allocate
// a gigabyte, dies on a stray line, and blocks on a peer that stopped reading.
package frame

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	"go.lsp.dev/jsonrpc2"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// The limits on one message.
const (
	MaxSize  = 64 << 20
	MaxDepth = 500
)

const maxQueued = 4 * MaxSize

// A Stream is a [jsonrpc2.Stream]. Its writes are queued and never block.
type Stream struct {
	// Malformed, if set, is told of each message that can't be read, with its id
	// if it has one, and the stream goes on. Otherwise such a message ends it.
	Malformed func(id jsonrpc2.ID, code jsonrpc2.Code, err error)

	in      *bufio.Reader
	closer  io.Closer
	flushed chan struct{}

	mu     sync.Mutex
	wake   *sync.Cond
	queue  []byte
	closed bool
}

// New returns a stream that closes in at once on Close, and out once the queue is written.
func New(in io.ReadCloser, out io.WriteCloser) *Stream {
	s := &Stream{in: bufio.NewReaderSize(in, 64<<10), closer: in, flushed: make(chan struct{})}
	s.wake = sync.NewCond(&s.mu)
	go s.drain(out)
	return s
}

func (s *Stream) drain(out io.WriteCloser) {
	defer close(s.flushed)
	defer out.Close()
	for {
		s.mu.Lock()
		for len(s.queue) == 0 && !s.closed {
			s.wake.Wait()
		}
		batch := s.queue
		s.queue = nil
		s.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		// A peer that is gone shows on the reading side, after its last words.
		_, _ = out.Write(batch)
	}
}

// Write queues a message.
func (s *Stream) Write(_ context.Context, message jsonrpc2.Message) (int64, error) {
	body := jsonrpc2.AppendMessage(nil, message)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return 0, io.ErrClosedPipe
	case len(s.queue) > maxQueued:
		return 0, errors.New("the peer has stopped reading")
	}
	s.queue = append(fmt.Appendf(s.queue, "Content-Length: %d\r\n\r\n", len(body)), body...)
	s.wake.Signal()
	return int64(len(body)), nil
}

// Close ends the stream without waiting.
func (s *Stream) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.wake.Signal()
	return s.closer.Close()
}

// Flushed is closed once the stream is closed and its queue written.
func (s *Stream) Flushed() <-chan struct{} { return s.flushed }

// A malformed message has been consumed whole, so the next can be read.
type malformed struct {
	id   jsonrpc2.ID
	code jsonrpc2.Code
	error
}

// Read returns the next message.
func (s *Stream) Read(context.Context) (jsonrpc2.Message, int64, error) {
	for {
		message, err := s.next()
		bad, ok := errors.AsType[malformed](err)
		if !ok || s.Malformed == nil {
			return message, 0, err
		}
		s.Malformed(bad.id, bad.code, bad.error)
	}
}

var (
	lengthHeader = regexp.MustCompile(`(?i)content-length:\s*(\S*)\s*$`)
	trailingID   = regexp.MustCompile(`"id"\s*:\s*(\d+|"[^"\\]*")(?:\s*,\s*"\w+"\s*:\s*"[^"]*")*\s*\}\s*$`)
	leadingID    = regexp.MustCompile(`^\s*\{(?:\s*"\w+"\s*:\s*"[^"]*"\s*,)*\s*"id"\s*:\s*(\d+|"[^"\\]*")`)
)

func (s *Stream) next() (jsonrpc2.Message, error) {
	size, err := s.header()
	if err != nil {
		return nil, err
	}
	if size > MaxSize {
		tooLarge := fault.New(fault.TooLarge, "a message of %d bytes is over the limit of %d MiB", size, MaxSize>>20)
		if s.Malformed == nil {
			return nil, tooLarge
		}
		if err := s.refuse(size, tooLarge); err != nil {
			return nil, err
		}
		return s.next()
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(s.in, body); err != nil {
		return nil, err
	}
	return decode(body)
}

// refuse skips a message, and tells its sender as soon as its id is known. That may stand first or last.
func (s *Stream) refuse(size int, cause error) error {
	const window = 256
	start, _ := s.in.Peek(window)
	id := idOf(start)
	if id.IsValid() {
		s.Malformed(id, jsonrpc2.InvalidRequest, cause)
	}
	if _, err := s.in.Discard(size - window); err != nil {
		return err
	}
	end := make([]byte, window)
	if _, err := io.ReadFull(s.in, end); err != nil || id.IsValid() {
		return err
	}
	if match := trailingID.FindSubmatch(end); match != nil {
		id = ParseID(match[1])
	}
	s.Malformed(id, jsonrpc2.InvalidRequest, cause)
	return nil
}

// header skips whatever comes before a Content-Length, such as a line of logging.
func (s *Stream) header() (int, error) {
	size := -1
	for {
		line, err := s.in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return 0, err
		}
		line = bytes.TrimSpace(line)
		if match := lengthHeader.FindSubmatch(line); match != nil {
			if size, err = strconv.Atoi(string(match[1])); err != nil || size < 0 {
				return 0, malformed{code: jsonrpc2.ParseError, error: fault.New(fault.InvalidRequest, "Content-Length is not a number of bytes")}
			}
		} else if len(line) == 0 && size >= 0 {
			return size, nil
		} else if s.Malformed != nil && bytes.HasPrefix(line, []byte("{")) {
			return 0, malformed{idOf(line), jsonrpc2.ParseError, fault.New(fault.InvalidRequest, "a message must follow a Content-Length header and an empty line")}
		}
	}
}

func idOf(start []byte) jsonrpc2.ID {
	if match := leadingID.FindSubmatch(start); match != nil {
		return ParseID(match[1])
	}
	return jsonrpc2.ID{}
}

// ParseID reads a request's id, and returns the invalid ID for anything else.
func ParseID(raw []byte) jsonrpc2.ID {
	if number, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return jsonrpc2.NewNumberID(number)
	}
	var name *string
	if json.Unmarshal(raw, &name) == nil && name != nil {
		return jsonrpc2.NewStringID(*name)
	}
	return jsonrpc2.ID{}
}

func decode(body []byte) (jsonrpc2.Message, error) {
	if text.Depth(body) > MaxDepth {
		return nil, malformed{idOf(body), jsonrpc2.InvalidRequest, fault.New(fault.TooLarge, "a message is nested more than %d deep", MaxDepth)}
	}
	var m struct {
		ID, Params, Result json.RawMessage
		Method             string
		Error              *struct {
			Code    jsonrpc2.Code
			Message string
			Data    json.RawMessage
		}
	}
	err := json.Unmarshal(body, &m)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, malformed{idOf(body), jsonrpc2.ParseError, fault.New(fault.InvalidRequest, "a message is not valid JSON: %w", err)}
	}
	id := ParseID(m.ID)
	switch {
	case err != nil:
	case m.Method != "" && id.IsValid():
		return jsonrpc2.NewCall(id, m.Method, jsonrpc2.RawMessage(m.Params)), nil
	case m.Method != "" && (m.ID == nil || string(m.ID) == "null"):
		return jsonrpc2.NewNotification(m.Method, jsonrpc2.RawMessage(m.Params)), nil
	case m.Error != nil:
		return jsonrpc2.NewResponse(id, nil, &jsonrpc2.Error{Code: m.Error.Code, Message: m.Error.Message, Data: jsonrpc2.RawMessage(m.Error.Data)}), nil
	case m.Result != nil:
		return jsonrpc2.NewResponse(id, jsonrpc2.RawMessage(m.Result), nil), nil
	}
	return nil, malformed{id, jsonrpc2.InvalidRequest, fault.New(fault.InvalidRequest, "a message must be one JSON object with a method, and an id that is a whole number or a string")}
}
