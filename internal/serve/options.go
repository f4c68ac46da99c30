package serve

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/table"
)

// Options are those of a server. Flags gives them their defaults.
type Options struct {
	Model     string  // a path or an s3:// address
	Threshold float64 // or 0
	CPU       cli.CPU
	Reading   table.Options

	Listen              string
	TokenFile           string
	TLSCert, TLSKey     string
	MaxBodyMiB          int
	Timeout, DrainDelay time.Duration
}

// Flags declares the options that only a server has.
func (o *Options) Flags(f *pflag.FlagSet) {
	o.MaxBodyMiB = 8 // about 100,000 rows of an ordinary table
	f.StringVar(&o.Listen, "listen", "127.0.0.1:8080", "the `HOST:PORT` to answer on; any but loopback needs a token, and port 0 takes a free one")
	f.StringVar(&o.TokenFile, "api-token-file", "", "a `FILE` with the bearer token that clients must send; or put the token in "+tokenVariable)
	f.StringVar(&o.TLSCert, "tls-cert", "", "a PEM `FILE` of certificates, to answer over HTTPS")
	f.StringVar(&o.TLSKey, "tls-key", "", "the PEM `FILE` of its private key")
	f.Var(cli.Int(&o.MaxBodyMiB, 1, 1024), "max-body-mib", "the largest request, in MiB")
	f.DurationVar(&o.Timeout, "timeout", 30*time.Second, "the `TIME` in which a request must arrive and be answered")
	f.DurationVar(&o.DrainDelay, "drain-delay", 0, "the `TIME` to go on answering after SIGTERM, while /readyz tells a load balancer to stop")
}
