//go:build unix

package cli_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestRunFollowsARotatedPasswordAndSurvivesAHangup(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.Env = s.Env[:1]
	s.write("secrets.env", "Password=the-old-one")
	s.flow("feed", settings{"StayConnectedSeconds": -1})
	s.upload("a.csv")
	p := s.start("run feed.json --secrets secrets.env --param Every=100ms")
	p.Await("feed: failed")
	s.write("secrets.env", "Password="+password)
	p.Await("saw a.csv as ***:***")
	s.write("secrets.env", "a broken line")
	p.Signal(syscall.SIGHUP)
	p.Await("cannot reload all secrets")
	s.upload("b.csv")
	p.Await("saw b.csv")
	p.Signal(syscall.SIGTERM)
	s.seen += p.Expect(0).Output()
	s.keptSecrets()
}

func TestSecretsCommand(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.Env[1] = "FLOWRUN_SECRET_PASSWORD=the-old-one"
	s.refused(2, "secrets set Password "+password, "only the secret's name")
	s.refused(2, "secrets set Password="+password, "only the secret's name")
	s.refused(2, "secrets set Password", "empty")
	s.Stdin = password + "\r\n"
	s.run(0, "secrets set password", "Stored PASSWORD")
	s.run(0, "secrets", "PASSWORD  stored", "environment")
	s.upload("a.csv")
	has(t, s.run(0, "run feed.json --once", "1 file").Stderr, "two sources")
	if info, err := os.Stat(s.path("data/.flowrun/service/secrets.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file of secrets is %v, %v", info, err)
	}
	s.run(0, "secrets remove Password", "now comes from the environment")
	s.refused(1, "secrets remove Password", "remove it there")
	s.keptSecrets()
	if strings.Contains(s.seen, "the-old-one") {
		t.Errorf("a value shows in:\n%s", s.seen)
	}
}
