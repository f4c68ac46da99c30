package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/phrase"
	server "github.com/lockstep-train/lockstep/internal/predict/serve"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
	"github.com/lockstep-train/lockstep/internal/ui/console"
)

func serve() *cobra.Command {
	var o server.Options
	var format console.Format
	cmd := &cobra.Command{
		Use: "serve --model MODEL", Short: "Answer HTTP requests for predictions",
		Example: "  lockstep serve --model model.safetensors\n" +
			"  curl localhost:8080/model\n" +
			`  curl localhost:8080/predict -d '{"rows": [{"months": 3, "plan": "monthly"}]}'` + "\n" +
			"  curl localhost:8080/predict --data-binary @new.csv",
		Args: onlyFlags,
		RunE: func(*cobra.Command, []string) error {
			if o.Model == "" {
				return errNoModel
			}
			return server.Run(cli.Interruptible(), o, phrase.Logger{To: console.Start(format)})
		},
	}
	cli.AddFlags(cmd, cli.Group{Title: "Flags", Declare: func(f *pflag.FlagSet) {
		modelFlags(f, &o.Model, &o.Threshold)
		cli.CPUFlags(f, &o.Threads, &o.Kernels)
		cli.LogFlag(f, &format)
	}}, cli.Group{Title: "Serving", Declare: func(f *pflag.FlagSet) { servingFlags(f, &o) }}, cli.Listed("Reading", o.Reading.List()))
	return cmd
}

func servingFlags(f *pflag.FlagSet, o *server.Options) {
	o.MaxBodyMiB = 8 // about 100,000 rows of an ordinary table
	f.StringVar(&o.Listen, "listen", "127.0.0.1:8080", "the `HOST:PORT` to answer on; any but loopback needs a token, and port 0 takes a free one")
	f.StringVar(&o.TokenFile, "api-token-file", "", "a `FILE` with the bearer token that clients must send; or put the token in "+server.TokenVariable)
	f.StringVar(&o.TLSCert, "tls-cert", "", "a PEM `FILE` of certificates, to answer over HTTPS")
	f.StringVar(&o.TLSKey, "tls-key", "", "the PEM `FILE` of its private key")
	f.Var(option.Int(&o.MaxBodyMiB, 1, 1024), "max-body-mib", "the largest request, in MiB")
	f.DurationVar(&o.Timeout, "timeout", 30*time.Second, "the `TIME` in which a request must arrive and be answered")
	f.DurationVar(&o.DrainDelay, "drain-delay", 0, "the `TIME` to go on answering after SIGTERM, while /readyz tells a load balancer to stop")
}
