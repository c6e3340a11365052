package sftp_test

import (
	"fmt"
	"testing"

	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/store/storetest"
)

func TestThroughAProxy(t *testing.T) {
	for _, scheme := range []string{"socks5", "http"} {
		s := start(t, sftptest.Config{})
		s.RemoteHost, s.Proxy = storetest.ProxiedHost, storetest.NewProxy(t, scheme).URL
		storetest.BothWays(t, s.open(t), 3, 100_000)
		s.RemoteHost = "elsewhere.invalid"
		wantRefusal(t, s.list(t), "does not allow connections to elsewhere.invalid")
	}
}

// behindJumpHost starts a server, and a jump host with an account of its own.
func behindJumpHost(t *testing.T, config sftptest.Config) (s, jump *site) {
	config.User = "hopper"
	s, jump = start(t, sftptest.Config{OpenSSH: true}), start(t, config)
	s.JumpHost, s.JumpPassword = "hopper@"+jump.Address(), jump.Password
	return s, jump
}

func TestThroughAProxyAndAJumpHost(t *testing.T) {
	s, jump := behindJumpHost(t, sftptest.Config{Forwards: true, NoSFTP: true})
	s.JumpHost, s.Proxy = fmt.Sprint("hopper@", storetest.ProxiedHost, ":", jump.Port), storetest.NewProxy(t, "socks5").URL
	opened := s.open(t)
	storetest.BothWays(t, opened, 3, 3<<20)
	if jump.count("forward") == 0 || jump.count("forward") != s.count("banner") {
		t.Errorf("%d of %d connections were forwarded", jump.count("forward"), s.count("banner"))
	}
	must(t, opened.Store.Close())
	eventually(t, "no connection is left", func() bool { return s.server.Connections()+jump.server.Connections() == 0 })
}

func TestAJumpHostsKeyIsCheckedLikeAnyOther(t *testing.T) {
	s, jump := behindJumpHost(t, sftptest.Config{Forwards: true})
	must(t, s.list(t))
	if _, known, _ := s.hostKeys.Known(jump.Address()); known != jump.server.Fingerprint() {
		t.Errorf("remembered %q", known)
	}
	must(t, s.hostKeys.Remember(jump.Address(), "", s.server.Fingerprint()))
	wantRefusal(t, s.list(t), "at the jump host", "has changed", "accept "+jump.Address()+" "+jump.server.Fingerprint())
	s.JumpHostKey = s.server.Fingerprint()
	wantRefusal(t, s.list(t), "put it in JumpHostKey")
	if jump.server.Logins() != 1 {
		t.Error("a credential was sent")
	}
	s.JumpHostKey, s.HostKey = jump.server.Fingerprint(), jump.server.Fingerprint()
	wantRefusal(t, s.list(t), "put it in HostKey")
	s.HostKey = s.server.Fingerprint()
	must(t, s.list(t))
}

func TestWhatGoesWrongAtAJumpHost(t *testing.T) {
	s, jump := behindJumpHost(t, sftptest.Config{})
	wantRefusal(t, s.list(t), "does not forward to "+s.Address())
	s.JumpPassword = ""
	wantRefusal(t, s.list(t), `refused the login of "hopper"`, "set JumpPassword or ClientCredentials")
	if jump.server.Logins() != 1 {
		t.Error("the jump host was offered the server's password")
	}

	s, _ = behindJumpHost(t, sftptest.Config{Forwards: true})
	s.server.Close()
	wantMessage(t, s.list(t), "cannot reach "+s.Address(), "tried 3 times")

	s, _ = behindJumpHost(t, sftptest.Config{Forwards: true})
	silent := start(t, sftptest.Config{OnRequest: func(string) { <-t.Context().Done() }})
	s.Port, s.TimeoutSeconds, s.Retries = silent.Port, 0.3, 0
	wantMessage(t, s.list(t), "sent nothing for 300ms")
}

func TestJumpHostSetting(t *testing.T) {
	for setting, want := range map[string]string{
		"gate": "me gate:22", " a@corp@gate:2222 ": "a@corp gate:2222", "ssh://a@[::1]": "a [::1]:22",
		"a:secret@gate": "", "one,two": "", "gate:70000": "", "gate/folder": "",
	} {
		l := store.Defaults()
		l.UserName, l.JumpHost = "me", setting
		got := ""
		if jump, err := l.Jump(); err == nil {
			got = jump.UserName + " " + jump.Address()
		}
		reported := false
		l.Check(func(name, _ string) { reported = name == "JumpHost" })
		if got != want || reported != (want == "") {
			t.Errorf("%q gave %q, and Check %v", setting, got, reported)
		}
	}
}
