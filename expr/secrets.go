package expr

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	secretPrefix  = "FLOWRUN_SECRET_"
	maxSecretFile = 1 << 20
)

// Secrets finds secrets by name. Those at the path given to LoadSecrets win over the environment's.
type Secrets struct {
	path           string
	fromPath, vars secretSet
}

// secretSet maps upper-case names to secrets.
type secretSet map[string]secret

// secret is a value, or a fault that matters only once a flow asks for that value.
type secret struct {
	value string
	err   error
}

func (set secretSet) add(name string, s secret) {
	key := strings.TrimPrefix(strings.ToUpper(name), secretPrefix)
	if earlier, ok := set[key]; ok && earlier != s {
		s = secret{err: fmt.Errorf("the secret %s is set twice, with different values (letter case is ignored); remove one", key)}
	}
	set[key] = s
}

// LoadSecrets gathers the FLOWRUN_SECRET_ variables of environ and, unless path is empty, the
// secrets in a .env file or in a folder with a file for each.
func LoadSecrets(environ []string, path string) (*Secrets, error) {
	s := &Secrets{path: path, fromPath: secretSet{}, vars: secretSet{}}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToUpper(name), secretPrefix) {
			s.vars.add(name, secret{value: value})
		}
	}
	if path == "" {
		return s, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		err = fmt.Errorf("%w; give --secrets a .env file or a folder", err)
	case info.IsDir():
		err = s.fromPath.readFolder(path)
	default:
		err = s.fromPath.readDotEnv(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the secrets: %w", err)
	}
	return s, nil
}

// Lookup returns the secret of that name, in any letter case. s may be nil.
func (s *Secrets) Lookup(name string) (string, error) {
	if s == nil {
		return "", missingSecret(name)
	}
	for _, set := range []secretSet{s.fromPath, s.vars} {
		if found, ok := set[strings.ToUpper(name)]; ok {
			return found.value, found.err
		}
	}
	if s.path != "" {
		return "", fmt.Errorf("the secret %s is not set; set the variable %s%s, or add it to %s (--secrets)",
			name, secretPrefix, strings.ToUpper(name), s.path)
	}
	return "", missingSecret(name)
}

func missingSecret(name string) error {
	return fmt.Errorf("the secret %s is not set; set the variable %s%s, or give --secrets a .env file or a folder that has it",
		name, secretPrefix, strings.ToUpper(name))
}

func (set secretSet) readFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		// Stat follows links, which is what Kubernetes mounts secrets as.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			continue
		}
		text, err := readText(path)
		if err != nil {
			err = fmt.Errorf("cannot read the secret %s: %w", entry.Name(), err)
		}
		if line, ok := strings.CutSuffix(text, "\n"); ok {
			text = strings.TrimSuffix(line, "\r")
		}
		set.add(entry.Name(), secret{text, err})
	}
	return nil
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxSecretFile+1))
	if len(data) > maxSecretFile {
		return "", fmt.Errorf("%s is larger than %d MiB, the limit for a file of secrets", path, maxSecretFile>>20)
	}
	return string(data), err
}
