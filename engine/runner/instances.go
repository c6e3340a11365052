package runner

import (
	"slices"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/flows"
)

// Loaded is one of the flows that a file makes: an instance, or the file itself if it has none.
type Loaded struct {
	// Instance is empty for a file without Instances, and Name for one that is no flow at all.
	Instance, Name string
	// Flow is nil if any of the problems is an error.
	Flow     *Flow
	Problems flows.Problems
}

// LoadAll is [Load] for each of a file's Instances, in its order. It returns at least one result. An
// instance's errors leave the others usable.
func LoadAll(name string, content []byte, options Options) []Loaded {
	file, problems := flows.Parse(name, content)
	return loadAll(file, problems, options)
}

// LoadAllOfFile is [LoadAll] for a path. One such as orders.json@north gives only that instance.
func LoadAllOfFile(path string, options Options) []Loaded {
	path, instance := flows.CutInstance(path)
	file, problems := flows.Read(path)
	if file == nil || instance == "" {
		return loadAll(file, problems, options)
	}
	chosen, unfit := file.Choose(instance)
	if chosen == nil {
		return []Loaded{{Problems: append(problems, unfit...)}}
	}
	return slices.DeleteFunc(loadAll(file, problems, options), func(l Loaded) bool { return l.Instance != chosen.Instance.Name })
}

func loadAll(file *flows.Flow, shared flows.Problems, options Options) (all []Loaded) {
	if file == nil {
		return []Loaded{{Problems: shared}}
	}
	instances := file.InstanceNames()
	if len(instances) == 0 {
		instances = []string{""}
	}
	for _, instance := range instances {
		options.Instance = instance
		flow, problems := load(file, slices.Clone(shared), options, nil, host.Caller{})
		loaded := Loaded{Instance: instance, Name: flow.Name()}
		loaded.Flow, loaded.Problems = ifValid(flow, problems)
		all = append(all, loaded)
	}
	reportClashes(all, options)
	return all
}

// Problems returns the problems of a file's flows together. One that all instances have is told once,
// and any other names its instance.
func Problems(all []Loaded) (problems flows.Problems) {
	instancesWith := map[flows.Problem]int{}
	for _, loaded := range all {
		for _, p := range loaded.Problems {
			instancesWith[p]++
		}
	}
	for i, loaded := range all {
		for _, p := range loaded.Problems {
			if len(all) == 1 || instancesWith[p] < len(all) {
				p.Instance = loaded.Instance
			} else if i > 0 {
				continue
			}
			problems = append(problems, p)
		}
	}
	return problems
}
