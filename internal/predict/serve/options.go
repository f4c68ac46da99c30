package serve

import (
	"time"

	"github.com/lockstep-train/lockstep/internal/data/table"
)

// Options are those of a server.
type Options struct {
	Model     string  // a path or an s3:// address
	Threshold float64 // or 0
	Threads   int
	Kernels   string
	Reading   table.Options

	Listen              string
	TokenFile           string
	TLSCert, TLSKey     string
	MaxBodyMiB          int
	Timeout, DrainDelay time.Duration
}
