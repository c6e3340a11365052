package main

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

// fileSet is an input: it says what it is, and holds a writer of each file's content by its path.
type fileSet struct {
	about string
	files map[string]func(*bufio.Writer) error
}

func newFileSet(format string, a ...any) fileSet {
	return fileSet{fmt.Sprintf(format, a...), map[string]func(*bufio.Writer) error{}}
}

// noise is content that cannot be compressed.
func noise(seed, size int) func(*bufio.Writer) error {
	return func(w *bufio.Writer) error {
		_, err := io.CopyN(w, rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, seed))), int64(size))
		return err
	}
}

func smallFiles(count, size int) func(*lab) fileSet {
	return func(l *lab) fileSet {
		set := newFileSet("%s × %s", grouped(l.scaled(count)), byteSize(size))
		for i := range l.scaled(count) {
			set.files[fmt.Sprintf("%07d.bin", i)] = noise(i, size)
		}
		return set
	}
}

func largeFile(size int) func(*lab) fileSet {
	return func(l *lab) fileSet {
		set := newFileSet("%s", byteSize(l.scaled(size)))
		set.files["large.bin"] = noise(0, l.scaled(size))
		return set
	}
}

// tree is folders with two small files and, as far as the count goes, three subfolders each.
func tree(folders int) func(*lab) fileSet {
	return func(l *lab) fileSet {
		dirs := make([]string, l.scaled(folders))
		set := newFileSet("%s nested folders of 2 × 4 KiB", grouped(len(dirs)))
		for i := range dirs {
			if i > 0 {
				dirs[i] = filepath.Join(dirs[(i-1)/3], fmt.Sprint("d", i))
			}
			set.files[filepath.Join(dirs[i], "a.bin")] = noise(2*i, 4<<10)
			set.files[filepath.Join(dirs[i], "b.bin")] = noise(2*i+1, 4<<10)
		}
		return set
	}
}

// writeTo creates the files, dated yesterday so that nobody takes them for uploads under way.
func (s fileSet) writeTo(dir string) error {
	yesterday := time.Now().AddDate(0, 0, -1).Truncate(time.Hour)
	buffer := bufio.NewWriterSize(nil, 1<<20)
	for name, write := range s.files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		buffer.Reset(file)
		if err := errors.Join(write(buffer), buffer.Flush(), file.Close(), os.Chtimes(path, yesterday, yesterday)); err != nil {
			return err
		}
	}
	return nil
}

// isIn returns an error unless dir holds exactly these files.
func (s fileSet) isIn(dir string) error {
	found := 0
	buffer := bufio.NewWriterSize(nil, 1<<20)
	err := eachFile(dir, func(path string, _ fs.FileInfo) error {
		write := s.files[path[len(dir)+1:]]
		if found++; write == nil {
			return fmt.Errorf("%s should not be there", path)
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		got, want := sha256.New(), sha256.New()
		buffer.Reset(want)
		_, err = io.Copy(got, file)
		if err = errors.Join(err, write(buffer), buffer.Flush()); err == nil && string(got.Sum(nil)) != string(want.Sum(nil)) {
			return fmt.Errorf("%s has the wrong content", path)
		}
		return err
	})
	if err == nil && found != len(s.files) {
		return fmt.Errorf("%s holds %d of %d files", dir, found, len(s.files))
	}
	return err
}

func isEmpty(dir string) error { return fileSet{}.isIn(dir) }

func eachFile(dir string, visit func(path string, info fs.FileInfo) error) error {
	return filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		return visit(path, info)
	})
}
