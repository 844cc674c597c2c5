//go:build linux

package realagents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

type object = map[string]any

// A call is a tool's name and arguments. A nil call ends the turn.
type call struct {
	tool      string
	arguments any
}

// A model makes one call for each request of the conversation, and keeps what each request adds.
type model struct {
	encode func(id string, c *call) []object
	script []*call

	mu       sync.Mutex
	requests []string
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request struct{ Tools []any }
	if json.Unmarshal(body, &request) != nil || strings.Contains(strings.ToLower(r.URL.Path), "count") {
		_, _ = io.WriteString(w, `{"input_tokens": 1, "totalTokens": 1}`)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var next *call
	if len(request.Tools) > 0 { // a request for a title has none
		if len(m.requests) < len(m.script) {
			next = m.script[len(m.requests)]
		}
		m.requests = append(m.requests, string(body))
	}
	events := m.encode(fmt.Sprint("n", len(m.requests), len(body)), next)
	if strings.HasSuffix(r.URL.Path, ":generateContent") {
		_ = json.NewEncoder(w).Encode(events[0])
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if kind, ok := event["type"]; ok {
			fmt.Fprintln(w, "event:", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", toJSON(event))
	}
}

// hears reports whether a text is more frequent in the request after a step than in the one before.
func (m *model) hears(step int, words string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return step+1 < len(m.requests) && strings.Count(m.requests[step+1], words) > strings.Count(m.requests[step], words)
}

func toJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func anthropic(id string, c *call) []object {
	usage := object{"input_tokens": 1, "output_tokens": 1}
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Finished."}, "end_turn"
	if c != nil {
		block = object{"type": "tool_use", "id": "toolu_" + id, "name": c.tool, "input": object{}}
		delta, reason = object{"type": "input_json_delta", "partial_json": toJSON(c.arguments)}, "tool_use"
	}
	return []object{
		{"type": "message_start", "message": object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage},
		{"type": "message_stop"},
	}
}

func openAI(id string, c *call) []object {
	item := object{"type": "message", "role": "assistant", "id": "msg_" + id, "content": []object{{"type": "output_text", "text": "Finished."}}}
	if c != nil {
		item = object{"type": "function_call", "call_id": "call_" + id, "name": c.tool, "arguments": toJSON(c.arguments)}
		if namespace, name, ok := strings.Cut(c.tool, "."); ok {
			item["namespace"], item["name"] = namespace, name
		}
		if text, ok := c.arguments.(string); ok {
			item = object{"type": "custom_tool_call", "call_id": "call_" + id, "name": c.tool, "input": text}
		}
	}
	return []object{
		{"type": "response.created", "response": object{"id": id}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": id, "usage": object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}},
	}
}

func chatCompletions(id string, c *call) []object {
	delta, reason := object{"role": "assistant", "content": "Finished."}, "stop"
	if c != nil {
		function := object{"name": c.tool, "arguments": toJSON(c.arguments)}
		delta = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": "call_" + id, "type": "function", "function": function}}}
		reason = "tool_calls"
	}
	return []object{{"id": id, "object": "chat.completion.chunk", "model": "scripted", "choices": []object{{"index": 0, "delta": delta, "finish_reason": reason}}}}
}

func google(_ string, c *call) []object {
	part := object{"text": "Finished."}
	if c != nil {
		part = object{"functionCall": object{"name": c.tool, "args": c.arguments}}
	}
	return []object{{"candidates": []object{{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": []object{part}}}}}}
}
