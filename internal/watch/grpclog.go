package watch

import (
	"io"

	"google.golang.org/grpc/grpclog"

	"github.com/lockstep-train/lockstep/internal/console"
)

// CaptureGRPC passes gRPC's own errors through a console that writes JSON, since
// they would reach standard error as plain text. It comes before any use of gRPC.
func CaptureGRPC(log *console.Console) {
	if log.Format == console.JSON {
		grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, console.Lines(func(line string) { log.Printf("gRPC: %s", line) })))
	}
}
