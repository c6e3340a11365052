package reference

import (
	"fmt"
	"strings"

	"github.com/flowrun/flowrun/engine"
)

const (
	notice     = "<!-- Generated from the nodes' declarations by `go test ./internal/reference -update`. -->\n\n"
	sharedPage = "shared-settings.md"
)

const indexIntro = `# Nodes

` + "`flowrun nodes TYPE`" + ` shows the same in a terminal. Any setting may be an expression, which starts with ` + "`=`" + `.
A choice takes its name or its number, a duration is text such as ` + "`\"30s\"`" + `, and a single item stands for a list of one.
Groups of settings that several nodes have are on [one page](` + sharedPage + `).

| Node | Does |
|---|---|
`

// Pages returns the Markdown files of docs/nodes by name: an index, a page for each node, and one
// for the groups of settings.
func Pages(registry engine.Registry) map[string]string {
	pages := map[string]string{"README.md": notice + indexIntro, sharedPage: notice + "# Shared settings\n"}
	shared := map[string]string{} // each group's table
	for _, t := range registry.Nodes {
		file := strings.ToLower(t.Name) + ".md"
		pages["README.md"] += fmt.Sprintf("| [%s](%s) | %s |\n", t.Name, file, escape(t.Summary()))
		page := fmt.Sprintf("%s# %s\n\n%s\n\n## Pins\n\n%s", notice, t.Name, escape(t.Doc), pinTable(t))
		var own string
		var links []string
		for _, g := range groups(t) {
			table := settingTable(g.settings)
			if _, seen := shared[g.name]; !seen && g.name != "" {
				shared[g.name] = table
				pages[sharedPage] += fmt.Sprintf("\n## %s\n\n%s", g.name, table)
			}
			switch {
			case g.name == "":
				own += "\n" + table
			case shared[g.name] == table:
				links = append(links, fmt.Sprintf("[%s](%s#%s)", g.name, sharedPage, strings.ReplaceAll(strings.ToLower(g.name), " ", "-")))
			default: // another group of the same name
				own += fmt.Sprintf("\n### %s\n\n%s", g.name, table)
			}
		}
		if len(links) > 0 {
			own = "\nShared settings: " + strings.Join(links, ", ") + ".\n" + own
		}
		if own != "" {
			page += "\n## Settings\n" + own
		}
		pages[file] = page
	}
	return pages
}

func pinTable(t *engine.NodeType) string {
	table := "| Pin | Kind | Values | Meaning |\n|---|---|---|---|\n"
	for _, pin := range t.Pins() {
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", pin.Name, pin.Kind, strings.Join(pin.Types, ", "), escape(pin.Doc))
	}
	return table
}

func settingTable(settings []engine.Setting) string {
	table := "| Setting | Type | Default | Meaning |\n|---|---|---|---|\n"
	for _, s := range flatten(settings, "") {
		var given string
		if s.Required {
			given = "required"
		} else if s.Default != "" {
			given = "`" + strings.ReplaceAll(s.Default, "|", `\|`) + "`"
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", s.Name, escape(typeOf(s)), given, escape(meaning(s)))
	}
	return table
}

// escape keeps plain text from being read as Markdown.
func escape(text string) string {
	var b strings.Builder
	for _, r := range oneLine(text) {
		if strings.ContainsRune("\\`*_[]<>|~$&", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
