package crash

import (
	"flag"
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/ftp"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/local"
	"github.com/flowrun/flowrun/store/s3"
	"github.com/flowrun/flowrun/store/s3/s3test"
	"github.com/flowrun/flowrun/store/sftp"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

var (
	effort = flag.Int("effort", 1, "multiplies the number of sampled cases")
	seed   = flag.Uint64("seed", 1, "seeds the samples")
)

// world runs one scenario's flow, each time as a new process on the folders of an image.
type world struct {
	scenario
	t           *testing.T
	random      *rand.Rand
	root, links string
	clock       atomic.Int64
	flowFile    []byte
	server      store.Driver
	bucket      *s3test.Server // nil unless the flow uses it
	noSync      func(path string) bool
	restarts    int
}

func newWorld(t *testing.T, s scenario) *world {
	w := &world{scenario: s, t: t, random: rand.New(rand.NewPCG(*seed, 0)), root: t.TempDir(), links: filepath.Join(t.TempDir(), "links")}
	w.must(w.diskOf(w.start()).restore(false))
	login := w.startServer()
	t.Cleanup(func() {
		if w.server != nil {
			w.server.Close()
		}
		t.Logf("%d processes", w.restarts)
	})
	rig := enginetest.New(t, nodes.Builtin().With(senderType))
	for _, dir := range []string{"in", "inner", "out"} {
		rig.Connections[diskDir+"/"+dir] = settings{"TransferProtocol": "Local", "RemotePath": filepath.Join(w.root, diskDir, dir)}
		rig.Connections[serverDir+"/"+dir] = maps.Clone(login)
		maps.Copy(rig.Connections[serverDir+"/"+dir], settings{"RemotePath": "/" + dir, "RetryIntervalSeconds": 0, "MaxConnections": 1})
	}
	if s.usesBucket {
		w.bucket = s3test.Start(t)
		at := w.bucket.Location
		rig.Connections["bucket"] = settings{"TransferProtocol": "S3", "Endpoint": at.Endpoint, "Bucket": at.Bucket,
			"AccessKeyId": at.AccessKeyID, "SecretAccessKey": at.SecretAccessKey, "RetryIntervalSeconds": 0}
	}
	s.build(rig)
	w.flowFile = rig.JSON()
	return w
}

// startServer serves serverDir until the test ends, and returns the settings that log in.
func (w *world) startServer() settings {
	login := func(at store.Location) settings {
		return settings{"TransferProtocol": at.TransferProtocol.String(), "RemoteHost": at.RemoteHost, "Port": at.Port, "UserName": at.UserName, "Password": at.Password}
	}
	dir := filepath.Join(w.root, serverDir)
	if w.overFTP {
		server, err := ftptest.Start(ftptest.Config{Dir: dir})
		w.must(err)
		w.t.Cleanup(server.Close)
		return login(server.Location())
	}
	server, err := sftptest.Start(sftptest.Config{Dir: dir})
	w.must(err)
	w.t.Cleanup(func() { server.Close() })
	pinned := login(server.Location())
	pinned["HostKey"] = server.Fingerprint()
	return pinned
}

// serverDriver returns a driver for the server, which all processes share.
func (w *world) serverDriver(s *seams, connect store.NewDriver) store.NewDriver {
	return func(l store.Location, env store.Env) (_ store.Driver, err error) {
		if w.server == nil {
			w.server, err = connect(l, env)
		}
		return driver{w.server, s, serverDir}, err
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// start is the image before the first run.
func (w *world) start() image {
	m := image{folders: map[string]bool{".": true, dataDir: true, diskDir: true, serverDir: true, diskDir + "/out": true}}
	for _, name := range w.sources {
		m.folders[path.Dir(name)], m.folders[path.Dir(path.Dir(name))] = true, true
		m = w.upload(m, name)
	}
	m.story = ""
	return m
}

func (w *world) diskOf(m image) *disk {
	return &disk{image: m, root: w.root, links: w.links, clock: &w.clock}
}

// process says how a process runs.
type process struct {
	// watched takes an image at each call, and keeps track of what is synced.
	watched bool
	// recoverOnly finishes what the journal holds, and takes no file.
	recoverOnly bool
	fault       fault
}

// outcome is what a process did.
type outcome struct {
	end     image
	crashes []image
	calls   []call
	run     state.Run
}

func (w *world) run(from image, p process) outcome {
	w.restarts++
	s := &seams{disk: w.diskOf(from.then("a start")), fault: p.fault, noSync: w.noSync}
	w.must(s.disk.restore(p.watched))
	if w.usesBucket {
		fillBucket(w.bucket, from)
	}
	memory := state.Memory()
	for _, changes := range from.writes {
		w.must(memory.Write(changes))
	}
	processes.Store(w.root, s)
	registry := nodes.Builtin().With(senderType)
	registry.Drivers = store.Drivers{
		store.Local: func(l store.Location, env store.Env) (store.Driver, error) {
			inner, err := local.New(l, env)
			return localDriver{driver{inner, s, ""}}, err
		},
		store.S3: func(l store.Location, env store.Env) (store.Driver, error) {
			inner, err := s3.New(l, env)
			return bucketDriver{driver{inner, s, bucketDir}, w.bucket}, err
		},
		store.SFTP: w.serverDriver(s, sftp.New),
		store.FTP:  w.serverDriver(s, ftp.New),
	}
	flow, problems := runner.Load("test.json", w.flowFile, runner.Options{Registry: registry, Options: host.Options{Params: map[string]string{"Root": w.root}, DataDir: filepath.Join(w.root, dataDir)}})
	if flow == nil {
		w.t.Fatal(problems)
	}
	w.must(flow.OpenWith(state.New(backend{memory, s})))
	var run state.Run
	if p.recoverOnly {
		flow.Stop()
		flow.Serve(w.t.Context())
	} else {
		run = flow.RunOnce(w.t.Context())[0]
	}
	w.must(flow.Close())
	w.must(s.err)
	w.must(s.disk.look())
	end := s.disk.then("the process ends: " + string(run.Status) + " " + run.Error)
	return outcome{end, append(s.images, end), s.calls, run}
}

// sample returns n of the items for each unit of effort, or all.
func sample[T any](w *world, items []T, n int) (chosen []T) {
	for _, i := range w.random.Perm(len(items))[:min(len(items), n**effort)] {
		chosen = append(chosen, items[i])
	}
	return chosen
}
