package cli

import (
	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/reference"
)

func (a *app) nodesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "nodes [TYPE]",
		Short: "List the node types, or show the pins and settings of one",
		Args:  cobra.MaximumNArgs(1),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (types []string, _ cobra.ShellCompDirective) {
			if len(args) == 0 {
				for _, t := range a.registry.Nodes {
					types = append(types, cobra.CompletionWithDesc(t.Name, t.Summary()))
				}
			}
			return types, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error { return a.showNodes(args) },
	}
}

type nodeDescription struct {
	Name, Doc string
	Pins      []host.Pin
	Settings  []engine.Setting
	summary   string
}

func describe(t *engine.NodeType) nodeDescription {
	return nodeDescription{t.Name, t.Doc, t.Pins(), t.Settings(), t.Summary()}
}

func (a *app) showNodes(args []string) error {
	if len(args) == 0 {
		var all []nodeDescription
		for _, t := range a.registry.Nodes {
			all = append(all, describe(t))
		}
		showList(a, all, "No node types.", "TYPE,DOES", func(d nodeDescription) []any { return []any{d.Name, d.summary} })
		return nil
	}
	switch t := a.registry.Node(args[0]); {
	case t == nil:
		return usagef("%s", flows.Unknown("node type", args[0], a.registry.Names()))
	case a.json:
		a.console.printJSON(describe(t), "  ")
	default:
		a.console.print(reference.Text(t))
	}
	return nil
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a flow file, for editors",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { a.console.printJSON(reference.Schema(a.registry), "  ") },
	}
}

func (a *app) graphCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "graph FLOW",
		Short:             "Draw a flow as a Mermaid flowchart",
		Args:              cobra.MatchAll(needFlowFiles, cobra.ExactArgs(1)),
		ValidArgsFunction: completeFlowFiles,
		RunE: func(_ *cobra.Command, paths []string) error {
			options, err := a.options()
			if err != nil {
				return err
			}
			options.CheckOnly = true
			loaded, problems := load(paths, options)
			if problems.HasErrors() {
				return a.refuse(problems)
			}
			if chart := reference.Mermaid(loaded[0].File(), a.registry); a.json {
				a.console.printJSON(struct{ Flow, Mermaid string }{loaded[0].Name(), chart}, "  ")
			} else {
				a.console.print(chart)
			}
			return nil
		},
	}
}
