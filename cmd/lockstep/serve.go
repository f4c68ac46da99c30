package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/console"
	server "github.com/lockstep-train/lockstep/internal/serve"
)

func serve() *cobra.Command {
	var o server.Options
	log := console.New(os.Stderr)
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
			return server.Run(cli.Interruptible(), o, log)
		},
	}
	cli.AddFlags(cmd, cli.Group{Title: "Flags", Declare: func(f *pflag.FlagSet) {
		modelFlags(f, &o.Model, &o.Threshold)
		o.CPU.Flags(f)
		cli.LogFlag(f, &log.Format)
	}}, cli.Group{Title: "Serving", Declare: o.Flags}, cli.Group{Title: "Reading", Declare: o.Reading.Flags})
	return cmd
}
