package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
)

// reportClashes gives a problem to the instances that claim the same thing. If only one of them has
// state, it gets a warning and goes on, so that a copy made by mistake stops no running partner.
func reportClashes(all []Loaded, options Options) {
	var claims []host.Claim
	claimants := map[string][]*Loaded{}
	for i := range all {
		if all[i].Flow == nil {
			continue
		}
		for _, claim := range all[i].Flow.Claims() {
			if claimants[claim.Key] == nil {
				claims = append(claims, claim)
			}
			claimants[claim.Key] = append(claimants[claim.Key], &all[i])
		}
	}
	for _, claim := range claims {
		sharing := claimants[claim.Key]
		if len(sharing) < 2 {
			continue
		}
		claim.Clash.Message = fmt.Sprintf("the instances %s would %s", listInstances(sharing), claim.Clash.Message)
		established := slices.DeleteFunc(slices.Clone(sharing), func(l *Loaded) bool { return !hasState(l.Name, options) })
		for _, loaded := range sharing {
			problem := claim.Clash
			problem.Warning = problem.Warning || len(established) == 1 && established[0] == loaded
			loaded.Flow, loaded.Problems = ifValid(loaded.Flow, append(loaded.Problems, problem))
		}
	}
}

func listInstances(sharing []*Loaded) string {
	first, second := sharing[0].Instance, sharing[1].Instance
	if len(sharing) == 2 {
		return first + " and " + second
	}
	return fmt.Sprintf("%s, %s and %d more", first, second, len(sharing)-2)
}

func hasState(name string, options Options) bool {
	dir := state.Dir(options.DataDir, name)
	if options.Shared != nil {
		dir = filepath.Join(state.ClusterDir(options.DataDir), filepath.Base(dir))
	}
	_, err := os.Stat(dir)
	return err == nil
}
