package transport

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"testing"
	"time"
)

// eagerPair returns the two ends of a connection on loopback.
func eagerPair(t *testing.T) (a, b *eagerConn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	end := func(c net.Conn, err error) *eagerConn {
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = c.Close() })
		return eager(c).(*eagerConn)
	}
	return end(net.Dial("tcp", listener.Addr().String())), end(listener.Accept())
}

// beyondBuffers is more bytes than the system holds for a connection that nobody reads.
const beyondBuffers = 48 << 20

func TestAnEagerConnCarriesALargeWriteAndThenEnds(t *testing.T) {
	a, b := eagerPair(t)
	sent, done := make([]byte, beyondBuffers), make(chan error, 1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent) // it cannot fail
	go func() {
		_, err := io.Copy(a, bytes.NewReader(sent)) // one Write, whose count it checks
		done <- errors.Join(err, a.Close())
	}()
	if n, err := b.Read(nil); n != 0 || err != nil {
		t.Errorf("an empty read gives %d, %v", n, err)
	}
	got, err := io.ReadAll(b)
	if err = errors.Join(err, <-done); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d of %d bytes came, or other ones: %v", len(got), len(sent), err)
	}
}

func TestAnEagerConnKeepsDeadlinesAndOutlivesThem(t *testing.T) {
	a, b := eagerPair(t)
	_ = a.SetReadDeadline(time.Now().Add(5 * time.Millisecond)) // these fail only once it is closed
	if n, err := a.Read(make([]byte, 1)); n != 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read gives %d, %v", n, err)
	}
	_ = a.SetWriteDeadline(time.Now().Add(20 * time.Millisecond))
	written, err := a.Write(make([]byte, beyondBuffers))
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a write gives %d, %v", written, err)
	}

	_ = a.SetDeadline(time.Time{})
	go func() {
		_, _ = a.Write([]byte{1}) // the count below shows a failure
		_ = a.Close()
	}()
	if read, err := io.Copy(io.Discard, b); err != nil || int(read) != written+1 {
		t.Errorf("%d bytes came, want %d: %v", read, written+1, err)
	}
}

func TestClosingAnEagerConnEndsARead(t *testing.T) {
	for _, wait := range []time.Duration{0, 20 * lookFor} { // while it looks, and once it sleeps
		a, _ := eagerPair(t)
		done, before := make(chan error), reading.Load()
		go func() {
			_, err := a.Read(make([]byte, 1))
			done <- err
		}()
		for reading.Load() == before {
			runtime.Gosched()
		}
		time.Sleep(wait)
		_ = a.Close()
		if err := <-done; !errors.Is(err, net.ErrClosed) || reading.Load() != before {
			t.Errorf("the read ends with %v, and %d are still counted", err, reading.Load()-before)
		}
	}
}
