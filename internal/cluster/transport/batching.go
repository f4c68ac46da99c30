package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"runtime"
	"sync"

	"google.golang.org/grpc/credentials"
)

// batchingTLS is TLS with one system call for each of gRPC's writes. crypto/tls
// makes one for each 16 KiB record, and each of those wakes the reader.
type batchingTLS struct {
	credentials.TransportCredentials
}

func newCredentials(config *tls.Config) credentials.TransportCredentials {
	config.DynamicRecordSizingDisabled = true
	return batchingTLS{credentials.NewTLS(config)}
}

func (b batchingTLS) Clone() credentials.TransportCredentials {
	return batchingTLS{b.TransportCredentials.Clone()}
}

func (b batchingTLS) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return handshake(raw, func(c net.Conn) (net.Conn, credentials.AuthInfo, error) {
		return b.TransportCredentials.ClientHandshake(ctx, authority, c)
	})
}

func (b batchingTLS) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return handshake(raw, b.TransportCredentials.ServerHandshake)
}

func handshake(raw net.Conn, secure func(net.Conn) (net.Conn, credentials.AuthInfo, error)) (net.Conn, credentials.AuthInfo, error) {
	raw = eager(raw)
	below := &belowTLS{Conn: raw, reader: bufio.NewReaderSize(raw, 4096)}
	conn, info, err := secure(below)
	if err != nil {
		return nil, nil, err
	}
	below.reader = bufio.NewReaderSize(below.reader, buffer) // only now, so that strangers cost little memory
	return aboveTLS{conn, below}, info, nil
}

// belowTLS holds records back while a write is passing through TLS.
type belowTLS struct {
	net.Conn
	reader *bufio.Reader

	mu      sync.Mutex // TLS also writes from the reading goroutine
	holding bool
	held    []byte
}

func (b *belowTLS) Read(p []byte) (int, error) {
	if b.reader.Buffered() == 0 {
		runtime.Gosched() // so that what has come is put in its place while it is still in cache
	}
	return b.reader.Read(p)
}

func (b *belowTLS) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.holding {
		return b.Conn.Write(p)
	}
	b.held = append(b.held, p...)
	return len(p), nil
}

type aboveTLS struct {
	net.Conn
	below *belowTLS
}

func (a aboveTLS) Write(p []byte) (n int, err error) {
	b := a.below
	b.mu.Lock()
	b.holding = true
	b.mu.Unlock()

	n, err = a.Conn.Write(p)

	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		_, err = b.Conn.Write(b.held)
	}
	b.holding, b.held = false, b.held[:0]
	return n, err
}

// Close skips TLS's goodbye, which would wait for a frozen peer. HTTP/2 marks the end of each message itself.
func (a aboveTLS) Close() error { return a.below.Close() }
