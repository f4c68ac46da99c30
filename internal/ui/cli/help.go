package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/option"
)

// A Group is the flags that help lists under one title.
type Group struct {
	Title   string
	Declare func(*pflag.FlagSet)
}

// Listed returns the group of some options that another package has declared.
func Listed(title string, options option.List) Group {
	return Group{title, func(flags *pflag.FlagSet) {
		for _, o := range options {
			f := flags.VarPF(o.Value, o.Name, "", o.Help)
			if o.Type() == "bool" {
				f.NoOptDefVal = "true"
			}
			if strings.Contains(o.Help, "(default: ") {
				f.DefValue = ""
			}
		}
	}}
}

// AddFlags gives cmd the groups' flags, their completion, and a help text that keeps their order.
func AddFlags(cmd *cobra.Command, groups ...Group) {
	const width = 100
	usage := ""
	for _, g := range groups {
		flags := pflag.NewFlagSet(g.Title, pflag.ContinueOnError)
		flags.SortFlags = false
		g.Declare(flags)
		cmd.Flags().AddFlagSet(flags)
		usage += "\n" + g.Title + ":\n" + flags.FlagUsagesWrapped(width)
	}
	addCompletion(cmd)
	setUsage(cmd, "{{.UseLine}}", usage+"\nEvery flag is also "+Prefix+"<FLAG> in the environment, in capitals and with _ for -.\n")
}

// setUsage leaves cobra's own help to the commands that cobra adds beneath cmd.
func setUsage(cmd *cobra.Command, line, rest string) {
	const about = "{{if not .HasParent}}{{.Name}} --version names the release, and {{.Name}} completion --help sets up a shell's completion.\n{{end}}"
	cmd.SetUsageTemplate(fmt.Sprintf("{{if eq .Name %q}}Usage:\n  %s\n\nExamples:\n{{.Example}}\n%s%s{{else}}%s{{end}}",
		cmd.Name(), line, rest, about, new(cobra.Command).UsageTemplate()))
}

// introduce gives a command that has others beneath it their list, and the first example of each.
func introduce(root *cobra.Command) {
	if !root.HasSubCommands() {
		return
	}
	list, examples := "\nCommands:\n", []string{}
	for _, cmd := range root.Commands() {
		list += fmt.Sprintf("  %-*s%s\n", cmd.NamePadding(), cmd.Name(), cmd.Short)
		if first, _, _ := strings.Cut(cmd.Example, "\n"); first != "" {
			examples = append(examples, first)
		}
	}
	root.Example = strings.Join(examples, "\n")
	setUsage(root, "{{.Name}} COMMAND [flags]", list+"{{with .PersistentFlags.FlagUsages}}\nFlags:\n{{.}}{{end}}\n{{.Name}} COMMAND --help lists a command's flags.\n")
}

// Commands are listed in the order in which they were added, which is that of their use.
func init() { cobra.EnableCommandSorting = false }

// addCompletion offers each flag's words, or paths if its help names its value as one, and otherwise nothing.
func addCompletion(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		value, _ := f.Value.(option.Suggesting)
		directive := cobra.ShellCompDirectiveNoFileComp
		switch placeholder, _ := pflag.UnquoteUsage(f); placeholder {
		case "FILE", "MODEL":
			directive = cobra.ShellCompDirectiveDefault
		case "DIRECTORY":
			directive = cobra.ShellCompDirectiveFilterDirs
		}
		_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(value.Words, directive)) // it fails only if the flag has one already
	})
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, next string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if cmd.ValidateArgs(append(args, next)) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
}
