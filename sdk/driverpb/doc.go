// Package driverpb is the wire protocol between the host and a driver.
//
// Drivers written in Go use package sdk instead. A driver that was built for an
// earlier release must keep working, so no field's number is given another meaning.
package driverpb

//go:generate sh -c "protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --plugin=protoc-gen-go-grpc=$(go tool -n protoc-gen-go-grpc) --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. driver.proto"

// The go-plugin handshake, and the size of the largest message in either direction.
const (
	ProtocolVersion = 1
	CookieKey       = "HOUSTON_LSP_DRIVER"
	CookieValue     = "language-driver"
	PluginName      = "driver"
	MaxMessageSize  = 256 << 20
)
