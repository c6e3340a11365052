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

// MaxSecretSize limits a secret, and a file of secrets, in bytes.
const MaxSecretSize = 1 << 20

// readSecretsAt reads a .env file, or a folder with a file for each secret.
func readSecretsAt(path string) (secretSet, error) {
	set := secretSet{}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		err = fmt.Errorf("%w; give --secrets a .env file or a folder", err)
	case info.IsDir():
		err = set.readFolder(path)
	default:
		err = set.readDotEnv(path, info.ModTime())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the secrets: %w", err)
	}
	return set, nil
}

func (set secretSet) readFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		var found secret
		// Stat follows links, which is what Kubernetes mounts secrets as.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			continue
		} else if err == nil {
			found.Changed = info.ModTime()
		}
		text, err := readText(path)
		if err != nil {
			found.err = fmt.Errorf("cannot read the secret %s: %w", entry.Name(), err)
		}
		found.Value = WithoutLineEnd(text)
		set.add(entry.Name(), found)
	}
	return nil
}

// WithoutLineEnd removes the one line end that an editor or echo leaves behind a secret.
func WithoutLineEnd(text string) string {
	if line, ok := strings.CutSuffix(text, "\n"); ok {
		return strings.TrimSuffix(line, "\r")
	}
	return text
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), MaxSecretSize+1))
	if len(data) > MaxSecretSize {
		return "", fmt.Errorf("%s is larger than %d MiB, the limit for a file of secrets", path, MaxSecretSize>>20)
	}
	return string(data), err
}
