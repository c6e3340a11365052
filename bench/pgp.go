package main

import (
	"bufio"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

func messages() []workload {
	level := target{ratio: 1, mib: 150}
	return []workload{
		{"encrypt-large", level, serveKeys, encrypt(largeFile(512 << 20))},
		{"decrypt-large", level, serveKeys, decrypt(largeFile(512<<20), "none")},
		{"decrypt-compressed", level, serveKeys, decrypt(largeCSV, "zlib")},
		{"decrypt-small", level, serveKeys, decrypt(smallFiles(2000, 4<<10), "zlib")},
	}
}

func largeCSV(l *lab) fileSet {
	t := csvTable()
	set := newFileSet("%s rows of CSV", grouped(l.scaled(t.rows)))
	set.files[t.name] = func(w *bufio.Writer) error { return t.write(w, l.scaled(t.rows)) }
	return set
}

func (l *lab) gpg(arguments ...string) []string {
	return append([]string{"gpg", "--homedir", l.path("gpg"), "--batch", "--quiet", "--default-recipient-self"}, arguments...)
}

// do is a step that runs a command.
func (l *lab) do(command ...string) func() error {
	return func() error {
		_, err := l.output(command...)
		return err
	}
}

// serveKeys makes a key of RSA with 3,072 bits, which starts gpg's agent.
func serveKeys(l *lab) error {
	if err := os.Mkdir(l.path("gpg"), 0o700); err != nil {
		return err
	}
	l.atClose(func() error { return exec.Command("gpgconf", "--homedir", l.path("gpg"), "--kill", "gpg-agent").Run() }) //nolint:noctx // it has to run after an interrupt too
	return inOrder(
		l.do(l.gpg("--passphrase", "", "--quick-gen-key", "bench@example.com", "rsa3072", "sign,encr", "never")...),
		l.do(l.gpg("--output", l.path("key"), "--export-secret-keys")...))
}

func writeFiles() node { return node{"WriteFile", settings{"Path": "/out/%FILENAME%"}} }

// encrypt has gpg leave out compression, as Encrypt does.
func encrypt(content func(*lab) fileSet) func(*lab) race {
	return func(l *lab) race {
		set := content(l)
		name := slices.Collect(maps.Keys(set.files))[0]
		message, back := filepath.Join(l.out(), name+".pgp"), l.path("back")
		return race{
			about: set.about,
			flow:  chain(readFolder(l.in(), node{"Encrypt", settings{"PublicKey": l.path("key")}}, writeFiles())...),
			peers: []contestant{peer("gpg", l.gpg("--compress-algo", "none", "--output", message, "--encrypt", filepath.Join(l.in(), name))...)},
			fill:  func() error { return set.writeTo(l.in()) },
			check: func() error {
				return inOrder(func() error { return l.renew(back) }, l.do(l.gpg("--output", filepath.Join(back, name), "--decrypt", message)...),
					func() error { return set.isIn(back) })
			},
		}
	}
}

// decrypt gives gpg all the messages at once. It writes each result beside its message, so links to those lie in out.
func decrypt(content func(*lab) fileSet, compression string) func(*lab) race {
	return func(l *lab) race {
		set := content(l)
		var plain, made, linked []string
		for _, name := range slices.Sorted(maps.Keys(set.files)) {
			plain = append(plain, filepath.Join(l.in(), name))
			made, linked = append(made, filepath.Join(l.in(), name+".gpg")), append(linked, filepath.Join(l.out(), name+".gpg"))
		}
		return race{
			about: set.about + ", compression " + compression,
			flow:  chain(readFolder(l.in(), node{"Decrypt", settings{"PrivateKey": l.path("key")}}, writeFiles())...),
			peers: []contestant{peer("gpg", append(l.gpg("--decrypt-files"), linked...)...)},
			fill: func() error {
				return inOrder(func() error { return set.writeTo(l.in()) },
					l.do(append(l.gpg("--compress-algo", compression, "--encrypt-files"), plain...)...),
					l.do(append([]string{"touch", "--date", "yesterday"}, made...)...), l.do(append([]string{"rm"}, plain...)...))
			},
			reset: l.do(append([]string{"ln", "--target-directory", l.out()}, made...)...),
			check: func() error { return errors.Join(l.do(append([]string{"rm"}, linked...)...)(), set.isIn(l.out())) },
		}
	}
}
