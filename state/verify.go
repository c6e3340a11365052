package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
	"google.golang.org/protobuf/proto"
)

// prepare checks Badger's files before Badger sees them, and then tidies them. Badger would start
// empty without a manifest, delete the tables that a shortened one lacks, take a bad block for a
// missing key, and panic on a bad index. It returns the number of tables in level 0.
func prepare(opts badger.Options, sealed seal) (level0 int, err error) {
	entries, err := os.ReadDir(opts.Dir)
	if err != nil {
		return 0, err
	}
	manifest, size, err := readManifest(opts)
	if errors.Is(err, fs.ErrNotExist) && sealed.committed == 0 && !slices.ContainsFunc(entries, isTable) {
		return 0, nil // never opened yet
	} else if err != nil {
		return 0, err
	}
	var flushed uint64
	for id, entry := range manifest.Tables {
		version, err := verifyTable(table.NewFilename(id, opts.Dir), table.Options{BlockSize: opts.BlockSize, Compression: entry.Compression})
		if err != nil {
			return 0, fmt.Errorf("table %s: %w", table.IDToFilename(id), err)
		}
		if flushed = max(flushed, version); entry.Level == 0 {
			level0++
		}
	}
	if flushed < sealed.flushed {
		return 0, errors.New("the MANIFEST lacks its latest entries")
	}
	if err := removeLeftovers(opts.Dir, entries); err != nil {
		return 0, err
	}
	if size > manifestSlack+manifestEntrySize*int64(len(manifest.Tables)) {
		err = rewriteManifest(opts.Dir, manifest)
	}
	return level0, err
}

func isTable(entry fs.DirEntry) bool {
	_, ok := table.ParseFileID(entry.Name())
	return ok
}

func readManifest(opts badger.Options) (badger.Manifest, int64, error) {
	f, err := os.Open(filepath.Join(opts.Dir, badger.ManifestFilename))
	if err != nil {
		return badger.Manifest{}, 0, err
	}
	defer f.Close()
	return badger.ReplayManifestFile(f, opts.ExternalMagicVersion, opts)
}

// verifyTable checks every checksum in a table and returns the newest version in it.
func verifyTable(path string, opts table.Options) (version uint64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	mapped, err := z.OpenMmapFileUsing(f, 0, false)
	if err != nil {
		return 0, err
	}
	defer func() {
		if recover() != nil {
			err = errors.New("its index is garbled")
		}
		err = errors.Join(err, z.Munmap(mapped.Data))
	}()
	t, err := table.OpenTable(mapped, opts)
	if err == nil {
		err = t.VerifyChecksum()
	}
	if err != nil {
		return 0, errors.New("its content does not match its checksums") // Badger's words run to a stack trace
	}
	return t.MaxVersion(), nil
}

// removeLeftovers deletes what holds no data but can stop Badger from opening: the empty logs
// that a kill leaves, and the value log, which is unused because all values stay in tables.
func removeLeftovers(dir string, entries []fs.DirEntry) error {
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		ext := filepath.Ext(entry.Name())
		if ext == ".vlog" || entry.Name() == "DISCARD" || ext == ".mem" && info.Size() == 0 {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

const (
	manifestSlack     = 4 << 10
	manifestEntrySize = 32 // at most
)

// rewriteManifest drops the entries of deleted tables. Badger does so only after 10,000 deletions,
// and until then every open would be slower than the last.
func rewriteManifest(dir string, manifest badger.Manifest) error {
	const magicSize = 8
	path := filepath.Join(dir, badger.ManifestFilename)
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var set pb.ManifestChangeSet
	for id, t := range manifest.Tables {
		set.Changes = append(set.Changes, &pb.ManifestChange{
			Id: id, Op: pb.ManifestChange_CREATE, Level: uint32(t.Level), Compression: uint32(t.Compression),
		})
	}
	changes, err := proto.Marshal(&set)
	if err != nil {
		return err
	}
	data := binary.BigEndian.AppendUint32(old[:magicSize], uint32(len(changes)))
	data = binary.BigEndian.AppendUint32(data, crc32.Checksum(changes, crc32.MakeTable(crc32.Castagnoli)))
	if err := writeSynced(path+".new", append(data, changes...)); err != nil {
		return err
	}
	return os.Rename(path+".new", path) // Badger syncs the folder as it opens
}
