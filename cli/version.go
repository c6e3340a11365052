package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type buildVersion struct{ Version, Go, Platform string }

// version is flowrun's own, also in a binary that only imports it.
func version() buildVersion {
	v := buildVersion{"(devel)", runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/flowrun/flowrun" {
				v.Version = cmp.Or(module.Version, v.Version)
			}
		}
	}
	return v
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			v := version()
			a.showOne(v, "  ", "flowrun %s, %s, %s", v.Version, v.Go, v.Platform)
		},
	}
}
