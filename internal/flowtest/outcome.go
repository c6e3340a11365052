package flowtest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// effectsFile lists, among the expected files, what a flow did besides writing new content.
const effectsFile = "effects.txt"

// outcome returns all that the flow has done, as the files that a case expects.
func (r *caseRun) outcome() (files, error) {
	found, err := readFiles(r.scratch)
	if err != nil {
		return nil, err
	}
	var effects []string
	for name, sample := range r.placed {
		if content, kept := found[name]; !kept {
			effects = append(effects, name+": removed")
		} else if content == r.samples[sample] {
			effects = append(effects, name+": left in place")
			delete(found, name)
		}
	}
	samplesByContent := map[string][]string{}
	for _, sample := range r.samples.names() {
		samplesByContent[r.samples[sample]] = append(samplesByContent[r.samples[sample]], sample)
	}
	outcome := files{}
	for name, content := range found {
		if same := samplesByContent[content]; len(same) > 0 && content != "" {
			best := max(0, slices.IndexFunc(same, func(sample string) bool { return strings.HasPrefix(path.Base(name), path.Base(sample)) }))
			effects = append(effects, name+": a copy of "+path.Join(inputDir, same[best]))
			continue
		}
		shown, err := show(name, content, path.Join(r.scratch, name))
		if err != nil {
			return nil, fmt.Errorf("cannot read the output %s: %w", name, err)
		}
		maps.Copy(outcome, shown)
	}
	slices.Sort(effects)
	outcome[effectsFile] = strings.Join(slices.Concat(effects, r.plans, []string{""}), "\n")
	scrubbed := files{}
	for name, content := range outcome {
		if isText(content) {
			content = r.scrub(content)
		}
		scrubbed[strings.ReplaceAll(r.scrub(name), "*", "_")] = content // Windows has no * in names
	}
	return scrubbed, nil
}

func isText(content string) bool {
	return utf8.ValidString(content) && !strings.Contains(content, "\x00")
}
