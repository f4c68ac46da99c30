package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/option"
)

// Prefix starts the name of each flag's environment variable.
const Prefix = "LOCKSTEP_"

const configFlag = "config"

// ConfigFlag declares --config, which Complete reads.
func ConfigFlag(flags *pflag.FlagSet) {
	flags.String(configFlag, "", "a YAML `FILE` of these options; flags and the environment override it")
}

// Complete sets the flags that were not given from the environment, and those still unset from --config.
func Complete(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		variable := Prefix + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if text := os.Getenv(variable); text != "" && !isSet(flags, f.Name) && !isRequest(f) {
			if failed := set(f, text); failed != nil {
				err = errors.Join(err, inputerr.Errorf("invalid value %q in %s: %w", text, variable, failed))
			}
		}
	})
	if config := flags.Lookup(configFlag); err == nil && config != nil && config.Value.String() != "" {
		return readConfig(flags, config.Value.String())
	}
	return err
}

// isSet takes --X and --no-X for one option, so that a weaker source cannot undo one with the other.
func isSet(flags *pflag.FlagSet, name string) bool {
	name = strings.TrimPrefix(name, "no-")
	return flags.Changed(name) || flags.Changed("no-"+name)
}

// isRequest tells the flags that ask about the command from its options. LOCKSTEP_VERSION is a likely name in a script.
func isRequest(f *pflag.Flag) bool { return f.Name == "help" || f.Name == "version" }

func set(f *pflag.Flag, text string) error {
	f.Changed = true
	return f.Value.Set(text)
}

func readConfig(flags *pflag.FlagSet, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return inputerr.File(fmt.Errorf("--config: %w", err))
	}
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return inputerr.Errorf("%s: %w", path, err)
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return inputerr.Errorf("%s has more than one document: remove the line of --- between them", path)
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode {
		return inputerr.Errorf("%s, line %d: want lines of the form \"option: value\"", path, top.Line)
	}
	seen := map[*pflag.Flag]bool{}
	for i := 0; i < len(top.Content); i += 2 {
		key := top.Content[i]
		f := flags.Lookup(strings.ReplaceAll(key.Value, "_", "-"))
		switch {
		case f == nil || f.Name == configFlag || isRequest(f):
			return inputerr.Errorf("%s, line %d: there is no option %q; --help lists them", path, key.Line, key.Value)
		case seen[f]:
			return inputerr.Errorf("%s, line %d: %q is set twice", path, key.Line, key.Value)
		}
		if seen[f] = true; isSet(flags, f.Name) {
			continue
		}
		value, err := flatten(top.Content[i+1])
		if err == nil {
			err = set(f, value)
		}
		if err != nil {
			return inputerr.Errorf("%s, line %d: invalid value for %s: %w", path, key.Line, key.Value, err)
		}
	}
	return nil
}

// flatten spells a YAML value as it would be typed after its flag.
func flatten(node *yaml.Node) (string, error) {
	if node.Kind == yaml.SequenceNode {
		var items []string
		err := node.Decode(&items)
		return option.Spell(items), err
	}
	if node.Tag == "!!null" {
		return "", errors.New("it is empty")
	}
	var text string
	if err := node.Decode(&text); err != nil || !strings.HasPrefix(text, "~/") {
		return text, err
	}
	home, err := os.UserHomeDir() // as a shell would
	return home + text[1:], err
}

// refuseRepeats reports a flag that takes one value and has a second in args, where pflag would keep the last.
func refuseRepeats(flags *pflag.FlagSet, args []string) (err error) {
	scan := pflag.NewFlagSet("", pflag.ContinueOnError)
	scan.SetOutput(io.Discard)
	scan.AddFlagSet(flags)
	given := map[*pflag.Flag]string{}
	_ = scan.ParseAll(args, func(f *pflag.Flag, text string) error { // the first parse has reported any other error
		first, repeated := given[f]
		if sameSwitch := f.NoOptDefVal != "" && text == first; repeated && !option.Accumulates(f.Value) && !sameSwitch {
			err = inputerr.Errorf("--%s takes one value, and was given %q and then %q: leave one out", f.Name, first, text)
		}
		given[f] = text
		return err
	})
	return err
}
