package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// member is a file of an archive. It has no owner, and a mode that the builder's umask did not affect.
type member struct {
	name     string
	mode     fs.FileMode
	modified time.Time
	data     []byte
}

// eachMember visits the files under dir, naming them from dir's own name on.
func eachMember(dir string, visit func(member) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		m := member{name: filepath.Base(dir) + "/" + name, mode: 0o644, modified: time.Now().Truncate(time.Second)}
		if strings.HasPrefix(name, "bin/") {
			m.mode = 0o755
		}
		if m.data, err = os.ReadFile(filepath.Join(dir, name)); err != nil {
			return err
		}
		return visit(m)
	})
}

func writeTarball(path, dir string) error {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	archive := tar.NewWriter(packed)
	err := eachMember(dir, func(m member) error {
		err := archive.WriteHeader(&tar.Header{Name: m.name, Mode: int64(m.mode), ModTime: m.modified, Size: int64(len(m.data))})
		if err == nil {
			_, err = archive.Write(m.data)
		}
		return err
	})
	if err := errors.Join(err, archive.Close(), packed.Close()); err != nil {
		return err
	}
	return writeFile(path, out.Bytes())
}

func writeZip(path, dir string) error {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	err := eachMember(dir, func(m member) error {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: m.modified})
		if err == nil {
			_, err = w.Write(m.data)
		}
		return err
	})
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return writeFile(path, out.Bytes())
}
