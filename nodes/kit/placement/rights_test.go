package placement_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/batch"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/s3/s3test"
	"github.com/flowrun/flowrun/store/sftp"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

var delivery = files{"a.csv": "1", "b.csv": "2", "c.csv": "3"}

func inEachWay(t *testing.T, name string, start func(*testing.T) feed, test func(feed)) {
	for way, wire := range ways {
		t.Run(name+", "+way, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			f.collect()
			wire(f, "%FILENAME%", nil)
			for name, content := range delivery {
				f.Put(name, content)
			}
			test(f)
		})
	}
}

func (f feed) set(setting string, value any) { f.Nodes[len(f.Nodes)-1].Settings[setting] = value }

func (f feed) pending() int {
	stored, err := state.Visit(f.Options.DataDir, "test")
	must(f.t, err)
	defer stored.Close()
	steps, err := batch.PendingSteps(stored)
	must(f.t, err)
	return len(steps)
}

// expectRefusal checks that runs fail before any commit, and returns what they have left on the server.
func (f feed) expectRefusal(remedy string) files {
	f.t.Helper()
	for range 3 {
		f.MustFail(remedy)
	}
	if n := f.pending(); n > 0 {
		f.t.Errorf("%d steps were committed", n)
	}
	f.Expect(f.In, delivery)
	return f.read()
}

func (f feed) expectDelivery(also ...string) {
	f.t.Helper()
	f.MustRun()
	f.expectContents(slices.Sorted(slices.Values(append(also, "1", "2", "3")))...)
	for name := range delivery {
		if f.read()[name] == "" {
			f.t.Errorf("%s is not among %q", name, f.read())
		}
	}
	f.Expect(f.In, nil)
}

func forbid(methods ...string) func(string, string) bool {
	return func(method, _ string) bool { return slices.Contains(methods, method) }
}

func sftpWith(config sftptest.Config) func(*testing.T) feed {
	return func(t *testing.T) feed { return toSFTP(t, config) }
}

// likeSFTPGo grants only uploads of new files, and looks for a file before it checks the rights.
func likeSFTPGo(t *testing.T) feed {
	dir := t.TempDir()
	return toSFTP(t, sftptest.Config{Dir: dir, WriteOnly: true, Forbids: func(_, name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}})
}

func TestAFolderThatNeedsDirectSaysSoBeforeTheCommit(t *testing.T) {
	for name, start := range map[string]func(*testing.T) feed{
		"no rename":               sftpWith(sftptest.Config{Forbids: forbid("Rename")}),
		"no rename or delete":     sftpWith(sftptest.Config{Forbids: forbid("Rename", "Remove")}),
		"nothing but upload":      sftpWith(sftptest.Config{WriteOnly: true, Forbids: forbid("Rename", "Remove", "Mkdir")}),
		"no rename, stat or list": sftpWith(sftptest.Config{WriteOnly: true, Forbids: forbid("Rename")}),
		"only *.csv":              sftpWith(sftptest.Config{Forbids: func(method, name string) bool { return method == "Put" && path.Ext(name) != ".csv" }}),
		"FTP without rename": func(t *testing.T) feed {
			return toFTP(t, ftptest.Config{Fault: func(verb, _ string) (fault ftptest.Fault) {
				if verb == "RNFR" {
					fault.Reply = "550 Permission denied."
				}
				return fault
			}})
		},
	} {
		inEachWay(t, name, start, func(f feed) {
			if left := f.expectRefusal("set Direct"); len(left) > 0 {
				f.t.Errorf("%q is left on the server", left)
			}
			f.set("Direct", true)
			f.expectDelivery()
		})
	}
}

func TestAServerThatTellsNothingBeforehandGetsOneTemporaryFileAtMost(t *testing.T) {
	inEachWay(t, "upload only", likeSFTPGo, func(f feed) {
		left := f.expectRefusal("may not delete")
		if len(left) != 1 {
			f.t.Fatalf("%q is left on the server", left)
		}
		f.set("Direct", true)
		for _, content := range left {
			f.expectDelivery(content)
		}
	})
}

func TestADropFolderThatRenamesNeedsNoSetting(t *testing.T) {
	for name, config := range map[string]sftptest.Config{
		"no stat or list": {WriteOnly: true}, "no delete": {Forbids: forbid("Remove")}, "neither": {WriteOnly: true, Forbids: forbid("Remove")},
	} {
		inEachWay(t, name, sftpWith(config), func(f feed) {
			f.expectDelivery()
			f.Put("a.csv", "again")
			f.expectDelivery("again")
		})
	}
}

func TestDatedFoldersAreMadeInADropFolder(t *testing.T) {
	f := toSFTP(t, sftptest.Config{WriteOnly: true})
	f.collect()
	ways["WriteFile"](f, "%DATE:yyyy%/%DATE:MM%/%FILENAME%", nil)
	f.Put("a.csv", "1")
	f.MustRun()
	f.expectContents("1")
}

func TestAFolderThatHidesAndOverwritesIsRefused(t *testing.T) {
	inEachWay(t, "SFTP", sftpWith(sftptest.Config{WriteOnly: true, OverwriteOnRename: true}), func(f feed) {
		if left := f.expectRefusal("set IfExists to Replace"); len(left) > 0 {
			f.t.Errorf("%q is left on the server", left)
		}
		f.set("IfExists", "Replace")
		f.expectDelivery()
	})
	// The FTP driver renames without replacing only where it has seen the name free.
	hidingFTP := func(t *testing.T) feed {
		return toFTP(t, ftptest.Config{Fault: func(verb, _ string) (fault ftptest.Fault) {
			if slices.Contains([]string{"SIZE", "MDTM", "MLST", "MLSD", "LIST", "NLST", "STAT", "RETR"}, verb) {
				fault.Reply = "550 Permission denied."
			}
			return fault
		}})
	}
	for setting, value := range (Settings{"Direct": true, "IfExists": "Replace"}) {
		inEachWay(t, "FTP with "+setting, hidingFTP, func(f feed) {
			if left := f.expectRefusal("set Direct"); len(left) > 0 {
				f.t.Errorf("%q is left on the server", left)
			}
			f.set(setting, value)
			f.expectDelivery()
		})
	}
}

func TestDirectKeepsBothWhereTheServerRefusesToOverwrite(t *testing.T) {
	inEachWay(t, "upload only", likeSFTPGo, func(f feed) {
		f.set("Direct", true)
		f.expectDelivery()
		f.Put("a.csv", "again")
		f.expectDelivery("again")
		if n := strings.Count(f.Log(), "cannot see whether a name is taken"); n != 2 {
			f.t.Errorf("two runs gave %d warnings", n)
		}
	})
}

func TestDirectFinishesAPendingStep(t *testing.T) {
	for way, wire := range ways {
		t.Run(way, func(t *testing.T) {
			var revoked atomic.Bool
			f := toSFTP(t, sftptest.Config{Forbids: func(method, _ string) bool { return method == "Rename" && revoked.Load() }})
			f.collect()
			wire(f, "%FILENAME%", nil)
			f.Put("a.csv", "first")
			f.MustRun()
			revoked.Store(true)
			for name, content := range delivery {
				f.Put(name, content)
			}
			f.MustFail("set Direct")
			if f.pending() == 0 || way == "FileAction" && len(f.read()) != 1 {
				t.Errorf("%d steps are pending, and the server has %q", f.pending(), f.read())
			}
			f.set("Direct", true)
			f.expectDelivery("first")
		})
	}
}

// losesReplies renames a file into place, and then reports a lost connection.
type losesReplies struct{ store.Driver }

func (d losesReplies) Rename(ctx context.Context, from, to string, replace bool) error {
	err := d.Driver.Rename(ctx, from, to, replace)
	if err == nil && path.Ext(to) == ".csv" {
		return store.Transient(io.ErrUnexpectedEOF)
	}
	return err
}

func TestARenameWhoseReplyIsLostInADropFolderIsDone(t *testing.T) {
	for _, staging := range []string{"", "/wait"} {
		f := toSFTP(t, sftptest.Config{WriteOnly: true})
		f.Connections["to"]["Retries"] = 0
		f.Options.Registry.Drivers[store.SFTP] = func(l store.Location, env store.Env) (store.Driver, error) {
			driver, err := sftp.New(l, env)
			return losesReplies{driver}, err
		}
		f.collect()
		ways["WriteFile"](f, "in/%FILENAME%", Settings{"StagingFolder": staging})
		f.Put("a.csv", "1")
		f.MustFail("could not publish")
		f.MustRun()
		f.expectContents("1")
		f.Expect(f.In, nil)
	}
}

func TestAFolderThatCannotBeMadeDoesNotPassForAPublishedOutput(t *testing.T) {
	f := toSFTP(t, sftptest.Config{WriteOnly: true, Forbids: forbid("Mkdir")})
	f.collect()
	ways["WriteFile"](f, "%DATE%/%FILENAME%", nil)
	f.Put("a.csv", "1")
	for range 2 {
		if run := f.MustFail("could not publish"); strings.Contains(run.Error, "someone else") {
			t.Error(run.Error)
		}
	}
	f.Expect(f.In, files{"a.csv": "1"})
}

func TestAPendingOutputThatCannotBeReadBackKeepsItsSource(t *testing.T) {
	var revoked atomic.Bool
	f := toSFTP(t, sftptest.Config{WriteOnly: true, Forbids: func(method, _ string) bool { return method == "Rename" && revoked.Load() }})
	f.collect()
	ways["WriteFile"](f, "%FILENAME%", nil)
	f.Put("a.csv", "1")
	f.MustRun()
	revoked.Store(true)
	f.Put("b.csv", "2")
	f.MustFail("set Direct")
	f.set("Direct", true)
	f.MustFail("nor read back", "flowrun state abandon")
	f.Expect(f.In, files{"b.csv": "2"})
}

// putOnly is a bucket whose policy grants s3:PutObject alone.
func putOnly(t *testing.T) feed {
	f, bucket := toBucket(t)
	bucket.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut || r.Method == http.MethodPost {
			next.ServeHTTP(w, r)
		} else {
			s3test.Refuse(w, http.StatusForbidden, "AccessDenied")
		}
	})
	return f
}

func TestABucketThatOnlyTakesPuts(t *testing.T) {
	inEachWay(t, "KeepBoth", putOnly, func(f feed) {
		f.expectDelivery()
		f.Put("a.csv", "again")
		f.expectDelivery("again")
	})
	inEachWay(t, "Fail", putOnly, func(f feed) {
		f.set("IfExists", "Fail")
		f.expectDelivery()
		f.Put("a.csv", "again")
		f.MustFail("exists already")
		f.expectContents("1", "2", "3")
		f.Expect(f.In, files{"a.csv": "again"})
	})
	inEachWay(t, "Direct", putOnly, func(f feed) {
		f.set("Direct", true)
		f.expectDelivery()
	})
}

func TestACopyThatDidNotHappenFailsEachRun(t *testing.T) {
	f, bucket := toBucket(t)
	f.collect()
	ways["FileAction"](f, "%FILENAME%", nil)
	f.Chain("collect.Failed", Node("Log", Settings{"Message": "alarm raised"}).As("failed"))
	f.Chain("collect.Continue", Node("Log", Settings{"Message": "all is well"}).As("done"))
	bucket.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		s3test.Refuse(w, http.StatusForbidden, "AccessDenied")
	})
	for name, content := range delivery {
		f.Put(name, content)
		f.MustFail("could not copy", "later runs try again")
	}
	if said := f.Log(); strings.Count(said, "alarm raised") != 3 || strings.Contains(said, "all is well") {
		t.Error(said)
	}
	f.Expect(f.In, delivery)
	bucket.Intercept(nil)
	f.expectDelivery()
}

func TestDirectNeverWritesOverTheFileItself(t *testing.T) {
	f := newFeed(t, "", nil)
	server, err := sftptest.Start(sftptest.Config{Dir: f.In})
	must(t, err)
	defer server.Close()
	f.Connections["to"] = Connection(server.Location())
	f.Chain("timer", f.List(nil).As("collect"))
	ways["FileAction"](f, "%FILENAME%", Settings{"Direct": true, "IfExists": "Replace"})
	f.Put("a.csv", "only")
	f.MustFail("is the file itself")
	f.Expect(f.In, files{"a.csv": "only"})
}

func TestALargeFileSurvivesADirectMoveOntoItself(t *testing.T) {
	large := files{"a.csv": strings.Repeat("0123456789abcde\n", 1<<20)}
	for _, ifExists := range []string{"KeepBoth", "Replace"} {
		f := newFeed(t, "", nil)
		server, err := sftptest.Start(sftptest.Config{Dir: f.In, WriteOnly: true})
		must(t, err)
		defer server.Close()
		f.Connections["to"] = Connection(server.Location())
		f.Chain("timer", f.List(nil).As("collect"))
		ways["FileAction"](f, "%FILENAME%", Settings{"Action": "Move", "Direct": true, "IfExists": ifExists})
		f.Put("a.csv", large["a.csv"])
		f.MustRun()
		if left := f.Files(f.In); !maps.Equal(left, large) {
			t.Errorf("with %s, %d files and %d bytes of a.csv are left\n%s", ifExists, len(left), len(left["a.csv"]), f.Log())
		}
	}
}

func TestOneAddressBehindTwoJumpHostsIsTwoServers(t *testing.T) {
	f, other := toSFTP(t, sftptest.Config{Password: "same"}), toSFTP(t, sftptest.Config{Password: "same"})
	ports := map[string]any{"first": f.Connections["to"]["Port"], "second": other.Connections["to"]["Port"]}
	f.Options.Registry.Drivers[store.SFTP] = func(l store.Location, env store.Env) (store.Driver, error) {
		l.Port, l.JumpHost = ports[l.JumpHost].(int), ""
		return sftp.New(l, env)
	}
	f.collect()
	for jumpHost := range ports {
		f.Connections[jumpHost] = with(maps.Clone(f.Connections["to"]), Settings{"JumpHost": jumpHost})
		f.Chain("collect.Files", Node("FileAction", Settings{"Action": "Copy", "IfExists": "Skip", "Destination": Settings{"Connection": jumpHost}}).As(jumpHost))
	}
	f.Put("a.csv", "1")
	f.MustRun()
	f.expectContents("1")
	other.expectContents("1")
}

func TestARollbackDoesNotWaitForADeadServerFileByFile(t *testing.T) {
	const outputs = 300
	var requests atomic.Int32
	deadFTP := toFTP(t, ftptest.Config{Fault: func(verb, _ string) (fault ftptest.Fault) {
		fault.Cut = verb == "" && requests.Add(1) > 0
		return fault
	}})
	deadBucket, bucket := toBucket(t)
	deadBucket.Connections["to"]["MaxConnections"] = 1
	bucket.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		requests.Add(1)
		s3test.Refuse(w, http.StatusServiceUnavailable, "SlowDown")
	})
	var stored, died atomic.Int32
	dyingFTP := toFTP(t, ftptest.Config{Fault: func(verb, _ string) (fault ftptest.Fault) {
		if verb == "STOR" && stored.Add(1) == outputs/2 {
			died.Store(1)
		}
		fault.Cut = died.Load() == 1 && requests.Add(1) > 0
		return fault
	}})
	for name, f := range map[string]feed{"a dead FTP server": deadFTP, "a dead bucket": deadBucket, "a dying FTP server": dyingFTP} {
		requests.Store(0)
		f.Connections["to"]["Retries"] = 0
		f.Chain("timer", f.List(nil).As("collect"))
		ways["WriteFile"](f, "%FILENAME%", Settings{"BatchScope": "collect"})
		for i := range outputs {
			f.Put(fmt.Sprint(i), "x")
		}
		f.MustFail()
		if n := requests.Load(); n == 0 || n >= outputs/2 {
			t.Errorf("%s was asked %d times", name, n)
		}
	}
	died.Store(0)
	dyingFTP.MustRun()
	if n := len(dyingFTP.read()); n != outputs {
		t.Errorf("the server has %d files, so temporary ones are left or outputs are missing", n)
	}
}

func TestADirectOutputThatLandsOnItsSourceIsNotDeleted(t *testing.T) {
	for _, ifExists := range []string{"Replace", "Skip"} {
		f := newFeed(t, "", nil)
		server, err := sftptest.Start(sftptest.Config{Dir: f.In})
		must(t, err)
		defer server.Close()
		f.Connections["to"] = Connection(server.Location())
		f.collect()
		ways["WriteFile"](f, "%FILENAME%", Settings{"Direct": true, "IfExists": ifExists})
		f.Put("a.csv", "only")
		f.MustRun()
		f.Expect(f.In, files{"a.csv": "only"})
	}
}

func TestADirectFileThatWasCutOffIsSentAgainUnderItsName(t *testing.T) {
	for _, wire := range ways {
		var healed atomic.Bool
		f := toFTP(t, ftptest.Config{Fault: func(verb, _ string) ftptest.Fault {
			if verb == "STOR" && !healed.Load() {
				return ftptest.Fault{Cut: true, Midway: true, Bytes: 2}
			}
			return ftptest.Fault{}
		}})
		f.collect()
		wire(f, "%FILENAME%", Settings{"Direct": true, "IfExists": "Fail"})
		f.Put("a.csv", "whole")
		f.MustFail()
		f.expectContents("wh")
		f.Expect(f.In, files{"a.csv": "whole"})
		healed.Store(true)
		f.MustRun()
		f.expectContents("whole")
		f.Expect(f.In, nil)
	}
}

func TestACopyThatDidNotHappenEndsAnEndlessPoll(t *testing.T) {
	f, bucket := toBucket(t)
	bucket.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		s3test.Refuse(w, http.StatusForbidden, "AccessDenied")
	})
	f.Chain("timer", Node("PollFiles", Settings{"TransferProtocol": "Local", "RemotePath": f.In, "PollingTimeout": -1}).As("collect"))
	ways["FileAction"](f, "%FILENAME%", nil)
	f.Put("a.csv", "1")
	f.MustFail("could not copy")
}
