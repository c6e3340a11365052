package expr

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	secretPrefix = "FLOWRUN_SECRET_"
	// rereadAfter spares the disk when many flows start their runs together.
	rereadAfter = 100 * time.Millisecond
)

// The sources of secrets, as [SecretInfo] names them. Each wins over those after it.
const (
	SourceStored      = "stored"
	SourceFile        = "file"
	SourceEnvironment = "environment"
)

// Secrets finds secrets by name, and follows the changes to their sources. It is safe for concurrent use.
type Secrets struct {
	path string

	mu      sync.Mutex
	sources []*secretSource // the winner first
	readAt  time.Time
	log     *slog.Logger
}

// Secret is a value, with the time at which it was set if that is known.
type Secret struct {
	Value   string
	Changed time.Time
}

// secret may also be a fault, which matters only once a flow asks for that value.
type secret struct {
	Secret
	err error
}

// secretSet maps upper-case names to secrets.
type secretSet map[string]secret

// SecretKey returns the form in which names of secrets are compared.
func SecretKey(name string) string { return strings.TrimPrefix(strings.ToUpper(name), secretPrefix) }

func (set secretSet) add(name string, s secret) {
	key := SecretKey(name)
	if earlier, ok := set[key]; ok && (earlier.Value != s.Value || earlier.err != nil) {
		s = secret{err: fmt.Errorf("the secret %s is set twice, with different values (letter case is ignored); remove one", key)}
	}
	set[key] = s
}

type secretSource struct {
	name string
	read func() (secretSet, error) // nil for a source that cannot change
	set  secretSet                 // nil until it has been read
	err  error                     // of the latest reading
}

// LoadSecrets gathers the FLOWRUN_SECRET_ variables of environ and, unless path is empty, the
// secrets in a .env file or in a folder with a file for each.
func LoadSecrets(environ []string, path string) (*Secrets, error) {
	variables := secretSet{}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToUpper(name), secretPrefix) {
			variables.add(name, secret{Secret: Secret{Value: value}})
		}
	}
	s := &Secrets{path: path, sources: []*secretSource{{name: SourceEnvironment, set: variables}}, log: slog.New(slog.DiscardHandler)}
	if path == "" {
		return s, nil
	}
	set, err := readSecretsAt(path)
	if err != nil {
		return nil, err
	}
	file := &secretSource{name: SourceFile, set: set}
	if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) { // a pipe can be read only once
		file.read = func() (secretSet, error) { return readSecretsAt(path) }
	}
	s.sources = slices.Insert(s.sources, 0, file)
	return s, nil
}

// AddStored adds the secrets that read returns, which win over all others. Log is told when a source
// can no longer be read, and when a stored secret overrides another value.
func (s *Secrets) AddStored(read func() (map[string]Secret, error), log *slog.Logger) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log, s.readAt = log, time.Time{}
	s.sources = slices.Insert(s.sources, 0, &secretSource{name: SourceStored, read: func() (secretSet, error) {
		stored, err := read()
		set := secretSet{}
		for name, value := range stored {
			set.add(name, secret{Secret: value})
		}
		return set, err
	}})
}

// Reload reads the sources at once; the other methods do so unless that has only just been done.
// A source that cannot be read keeps its values.
func (s *Secrets) Reload() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readAt = time.Time{}
	s.refresh()
	for _, source := range s.sources {
		err = errors.Join(err, source.err)
	}
	return err
}

func (s *Secrets) refresh() {
	if time.Since(s.readAt) < rereadAfter {
		return
	}
	changed := map[string]bool{}
	for _, source := range s.sources {
		if source.read == nil {
			continue
		}
		set, err := source.read()
		if err == nil {
			source.replace(set, changed)
		} else if source.err == nil && source.set != nil {
			s.log.Warn("the secrets keep the values that were last read", "error", err)
		}
		source.err = err
	}
	s.readAt = time.Now()
	for key := range changed {
		if info := s.describe(key); len(info.Overrides) > 0 {
			s.log.Warn("a secret has different values in two sources; change it in the one that is used, or remove it there",
				"secret", key, "used", info.Source, "ignored", strings.Join(info.Overrides, ", "))
		}
	}
}

// replace takes a new reading, and adds the names whose values are new to changed.
func (source *secretSource) replace(set secretSet, changed map[string]bool) {
	for key, now := range set {
		if was, ok := source.set[key]; !ok || was.Value != now.Value {
			changed[key] = true
		} else if now.err == nil && source.name == SourceFile {
			set[key] = secret{Secret: was.Secret} // its file may have changed only for another secret
		}
	}
	source.set = set
}

// Lookup returns the secret of that name, in any letter case. s may be nil.
func (s *Secrets) Lookup(name string) (string, error) {
	if s == nil {
		return "", missingSecret(name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	for _, source := range s.sources {
		if source.set == nil { // it may well have this one
			return "", fmt.Errorf("cannot read the %s secrets: %w", source.name, source.err)
		}
		if found, ok := source.set[strings.ToUpper(name)]; ok {
			return found.Value, found.err
		}
	}
	if s.path != "" {
		return "", fmt.Errorf("the secret %s is not set; set the variable %s%s, add it to %s (--secrets), or run `flowrun secrets set %[1]s`",
			name, secretPrefix, strings.ToUpper(name), s.path)
	}
	return "", missingSecret(name)
}

func missingSecret(name string) error {
	return fmt.Errorf("the secret %s is not set; set the variable %s%s, give --secrets a .env file or a folder that has it, or run `flowrun secrets set %[1]s`",
		name, secretPrefix, strings.ToUpper(name))
}

// SecretInfo is what may be shown of a secret.
type SecretInfo struct {
	Name    string // in upper case
	Source  string
	Changed time.Time `json:",omitzero"`
	// Overrides is the other sources that give it a different value.
	Overrides []string `json:",omitempty"`
}

// List describes the secrets that are set, in the order of their names. s may be nil.
func (s *Secrets) List() (all []SecretInfo) {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	union := secretSet{}
	for _, source := range s.sources {
		maps.Copy(union, source.set)
	}
	for _, key := range slices.Sorted(maps.Keys(union)) {
		all = append(all, s.describe(key))
	}
	return all
}

// Describe is List for one name. Its Source is empty if the secret is not set.
func (s *Secrets) Describe(name string) SecretInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	return s.describe(SecretKey(name))
}

func (s *Secrets) describe(key string) SecretInfo {
	info, used := SecretInfo{Name: key}, ""
	for _, source := range s.sources {
		if found, ok := source.set[key]; ok && info.Source == "" {
			info.Source, info.Changed, used = source.name, found.Changed, found.Value
		} else if ok && found.Value != used {
			info.Overrides = append(info.Overrides, source.name)
		}
	}
	return info
}

// Names lists the secrets that are set, in upper case. s may be nil.
func (s *Secrets) Names() (names []string) {
	for _, info := range s.List() {
		names = append(names, info.Name)
	}
	return names
}
