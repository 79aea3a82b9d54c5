package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// linkedPackage is what "go list" tells of a package.
type linkedPackage struct {
	ImportPath, Dir string
	Module          *struct { // nil in the standard library
		Path, Version, Dir string
		Main               bool
	}
}

// linked lists the packages that go into programs on a platform.
func (r release) linked(goos, goarch string, programs ...string) (packages []linkedPackage, err error) {
	args := []string{"list", "-buildvcs=false", "-deps", "-json=ImportPath,Dir,Module"}
	for _, program := range programs {
		args = append(args, "./cmd/"+program)
	}
	out, err := output(r.source, []string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=0"}, "go", args...)
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var p linkedPackage
		err = decoder.Decode(&p)
		packages = append(packages, p)
	}
	return packages, err
}

// addNotices writes the licences of Go and of the linked modules into one file.
func (r release) addNotices(dir, goos, goarch string, programs []string) error {
	packages, err := r.linked(goos, goarch, programs...)
	if err != nil {
		return err
	}
	out, err := output(r.source, nil, "go", "env", "GOROOT")
	if err != nil {
		return err
	}
	goroot, all := strings.TrimSpace(string(out)), notices{}
	if err := all.gather("Go", goroot, goroot); err != nil {
		return err
	}
	for _, p := range packages {
		if m := p.Module; m != nil && !m.Main {
			if err := all.gather(m.Path+" "+m.Version, m.Dir, p.Dir); err != nil {
				return err
			}
		}
	}
	text := []byte("The programs contain the following software, each under its own terms.\n")
	for _, title := range slices.Sorted(maps.Keys(all)) {
		text = fmt.Appendf(text, "\n======== %s\n\n%s\n", title, bytes.TrimRight(all[title], "\n"))
	}
	return writeFile(filepath.Join(dir, "THIRD-PARTY-NOTICES"), text)
}

// notices holds the texts of licences by their titles.
type notices map[string][]byte

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)(-\w+)?(\.txt|\.md)?$`)

// gather adds the notices in dir and in each folder up to top, since a part of a module may have its own.
func (n notices) gather(owner, top, dir string) error {
	found := false
	for ; len(dir) >= len(top); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeName.MatchString(entry.Name()) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			if n[owner+": "+filepath.ToSlash(path[len(top)+1:])], err = os.ReadFile(path); err != nil {
				return err
			}
			found = true
		}
	}
	if !found {
		return fmt.Errorf("%s may not be shipped without its licence, and %s has none: put it there, or build with a copy that has one", owner, top)
	}
	return nil
}
