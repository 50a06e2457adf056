package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc64"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/paddock/paddock/protocol"
)

const journalSuffix = ".journal"

// dirStore has a file for each journal. A lock on the file makes checking its version and
// writing one step. The lock is not held during a sync, so a stalled process seldom holds it.
type dirStore struct{ dir string }

// OpenDir returns a store that keeps journals in a directory, which it creates if need be.
// Its files are private to the user. The file system must have working locks, as local ones do.
func OpenDir(dir string) (Store, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = makeDir(dir)
	}
	if err != nil {
		return nil, protocol.StoreFailed.Faultf("cannot keep durable runs in %s: %v", dir, err).Wrapping(err)
	}
	return dirStore{dir}, nil
}

// makeDir is os.MkdirAll, with each new entry synced.
func makeDir(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := makeDir(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDir(parent)
}

func syncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// open locks a journal's file, and returns its size.
func (s dirStore) open(ctx context.Context, id string, flag int) (*os.File, int64, error) {
	if fault := checkID(id); fault != nil {
		return nil, 0, fault
	}
	path := filepath.Join(s.dir, id+journalSuffix)
	for {
		file, err := os.OpenFile(path, flag, 0o600)
		if err != nil {
			return nil, 0, err
		}
		lockErr := lock(ctx, file, flag != os.O_RDONLY)
		opened, statErr := file.Stat()
		if err := cmp.Or(lockErr, statErr); err != nil {
			_ = file.Close()
			return nil, 0, err
		}
		if named, err := os.Stat(path); err == nil && os.SameFile(opened, named) {
			return file, opened.Size(), nil
		}
		_ = file.Close() // it was deleted while we waited
	}
}

// versionAt names a length of a file. A checksum of its start tells it from another that had its name.
func versionAt(file *os.File, size int64) (string, error) {
	if size == 0 {
		return "", nil
	}
	start := make([]byte, min(size, 256))
	_, err := file.ReadAt(start, 0)
	return fmt.Sprintf("%d-%x", size, crc64.Checksum(start, crc64.MakeTable(crc64.ECMA))), err
}

func checkVersion(file *os.File, size int64, want string) error {
	version, err := versionAt(file, size)
	if err == nil && version != want {
		return ErrConflict
	}
	return err
}

// goneIsConflict is for a file that a version says should exist.
func goneIsConflict(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return ErrConflict
	}
	return err
}

func (s dirStore) Read(ctx context.Context, id, after string) ([]byte, string, error) {
	file, size, err := s.open(ctx, id, os.O_RDONLY)
	if after == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", goneIsConflict(err)
	}
	defer file.Close()
	digits, _, _ := strings.Cut(after, "-")
	from, _ := strconv.ParseInt(digits, 10, 64) // anything else fails the check
	if err := checkVersion(file, min(from, size), after); err != nil {
		return nil, "", err
	}
	data := make([]byte, size-from)
	if _, err := file.ReadAt(data, from); err != nil {
		return nil, "", err
	}
	version, err := versionAt(file, size)
	return data, version, err
}

func (s dirStore) Append(ctx context.Context, id, version string, data []byte) (string, error) {
	flag := os.O_RDWR
	if version == "" {
		flag |= os.O_CREATE
	}
	file, size, err := s.open(ctx, id, flag)
	if err != nil && version != "" {
		return "", goneIsConflict(err)
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	if err := checkVersion(file, size, version); err != nil {
		return "", err
	}
	if size == 0 {
		// This comes first, since another process may build on our data before we have synced it.
		if err := syncDir(s.dir); err != nil {
			return "", err
		}
	}
	if _, err := file.WriteAt(data, size); err != nil {
		_ = file.Truncate(size) // if this fails too, the journal has a torn end
		return "", err
	}
	unlock(file)
	if err := file.Sync(); err != nil {
		return "", err
	}
	return versionAt(file, size+int64(len(data)))
}

func (s dirStore) Delete(ctx context.Context, id, version string) error {
	file, size, err := s.open(ctx, id, os.O_RDWR)
	if err != nil {
		return goneIsConflict(err)
	}
	defer file.Close()
	if err := checkVersion(file, size, version); err != nil {
		return err
	}
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	return syncDir(s.dir)
}

func (s dirStore) List(context.Context) (map[string]int64, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, entry := range entries {
		if id, ours := strings.CutSuffix(entry.Name(), journalSuffix); ours && checkID(id) == nil {
			if info, err := entry.Info(); err == nil { // or else it has just been deleted
				sizes[id] = info.Size()
			}
		}
	}
	return sizes, nil
}
