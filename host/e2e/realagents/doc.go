// Package realagents runs real coding agents against a scripted model, and tests what houston-lsp tells that model.
// `make agents` installs the agents, and starts the tests in a network that has only loopback.
package realagents
