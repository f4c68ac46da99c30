// Package transport holds what both ends of a gRPC connection must agree on beyond proto/.
package transport

import (
	"crypto/tls"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"
)

// ProtocolVersion changes whenever an older peer would misread a message.
const ProtocolVersion = 7

// Heartbeat is the time between signs of life, several to the shortest silence that either side acts on.
const Heartbeat = 100 * time.Millisecond

// RetryEvery is the time between a worker's attempts to join. It keeps a restarted coordinator waiting only a moment.
const RetryEvery = 200 * time.Millisecond

const (
	// window lets a large vector flow without waiting for acknowledgements. Both
	// windows are set, for setting one leaves the other at 64 KiB.
	window = 16 << 20

	// buffer takes a whole part in one system call. Reads are buffered below TLS, and need not be again above it.
	buffer = partBytes + 4096

	// largestRun holds a Run with the most columns and bins.
	largestRun = 128 << 20

	// connectWithin bounds the stall when a firewall drops what one worker sends to another.
	connectWithin = 2 * time.Second

	// A worker that is silent this long is disconnected to free its buffers. It can join again.
	abandonAfter = time.Minute
)

// NewServer returns a server that speaks only to those whom the token's TLS admits.
func NewServer(config *tls.Config) *grpc.Server {
	return grpc.NewServer(
		grpc.Creds(newCredentials(config)),
		grpc.ConnectionTimeout(10*time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: abandonAfter / 2, Timeout: abandonAfter / 2}),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.WriteBufferSize(buffer), grpc.ReadBufferSize(0), experimental.BufferPool(framePool),
		grpc.ForceServerCodecV2(codec{}),
	)
}

// Dial returns a worker's connection, likewise.
func Dial(config *tls.Config, address string) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(newCredentials(config)),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: connectWithin}),
		grpc.WithNoProxy(), // gossip reached it directly
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithWriteBufferSize(buffer), grpc.WithReadBufferSize(0), experimental.WithBufferPool(framePool),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(largestRun)),
	)
}
