package series

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/madcap-ib/madcap/internal/sys/text"
	"github.com/madcap-ib/madcap/pcapng"
)

var (
	// setAside matches hidden files, backups, downloads in progress and what madcap has moved aside.
	setAside    = text.Pattern(`^\.|~$|\.\d+$|\.(bak|old|orig|part|partial|tmp)$`)
	captureName = text.Pattern(`\.(pcapng|pcap|cap)(\.zst|\.gz)?$`)
)

// Folder yields the captures in a folder, and later those that are added to it.
// Subfolders are not searched.
type Folder struct {
	path string
	// series, if set, admits only the files of that series.
	series string
	// seen holds the names that have been dealt with, without any ending for compression.
	seen        map[string]bool
	listed      time.Time
	hasCaptures bool
}

// Skipped is a file that is named like a capture, or is one, but will not be read.
type Skipped struct {
	Path   string
	Reason error
}

// NewFolder returns a Folder of which nothing has been read.
func NewFolder(path string) *Folder { return &Folder{path: path, seen: map[string]bool{}} }

// Successors returns a Folder that yields the files which are yet to be added to
// f's series, or nil unless f is the newest of one.
func (f *File) Successors() *Folder {
	if f.name.series == "" {
		return nil
	}
	folder := NewFolder(filepath.Dir(f.Path))
	folder.series = f.name.series
	entries, _ := os.ReadDir(folder.path) // NewFiles reports a failure.
	for _, entry := range entries {
		name := parseName(filepath.Join(folder.path, entry.Name()))
		if name.series != folder.series {
			continue
		}
		if name.number > f.name.number {
			return nil
		}
		folder.seen[withoutCompression(entry.Name())] = true
	}
	return folder
}

// InSeriesWith reports whether both files are numbered under one name.
func (f *File) InSeriesWith(other *File) bool {
	return f.name.series != "" && f.name.series == other.name.series
}

// Precedes reports whether next is a later file of f's series.
func (f *File) Precedes(next *File) bool {
	return f.InSeriesWith(next) && f.name.number < next.name.number
}

// NewFiles returns the captures that no earlier call has.
func (d *Folder) NewFiles() (files []*File, skipped []Skipped, err error) {
	// A change within the same tick of the file system's clock leaves its time as it is.
	const coarsestTick = 2 * time.Second
	if info, err := os.Stat(d.path); err == nil && d.listed.Sub(info.ModTime()) > coarsestTick {
		return nil, nil, nil
	}
	d.listed = time.Now()
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(d.path, entry.Name())
		if d.seen[withoutCompression(name)] || setAside().MatchString(name) || d.series != "" && parseName(path).series != d.series {
			continue
		}
		if f, err := d.probe(path); f != nil {
			files = append(files, f)
		} else if err != nil {
			skipped = append(skipped, Skipped{path, err})
		}
	}
	files, exports := withoutExports(files, d.hasCaptures)
	d.hasCaptures = d.hasCaptures || len(files) > 0
	return files, append(skipped, exports...), err
}

// probe returns neither a file nor an error for what is not worth a word.
func (d *Folder) probe(path string) (*File, error) {
	var f *File
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, nil
	} else if err == nil {
		f, err = Probe(path, info)
	}
	name := filepath.Base(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case isIncomplete(err) && (errors.Is(err, pcapng.ErrEmpty) || time.Since(info.ModTime()) < time.Second):
		return nil, nil // It is looked at again when the folder is.
	case err == nil:
		d.seen[withoutCompression(name)] = true
		return f, nil
	case captureName().MatchString(name):
		d.seen[withoutCompression(name)] = true
		return nil, err
	}
	d.seen[name] = true
	return nil, nil
}

var errExport = errors.New("madview wrote it, so its packets would count twice; name the file to read it")

// withoutExports takes out what madview has written, if there are other captures.
func withoutExports(files []*File, othersExist bool) (kept []*File, skipped []Skipped) {
	isExport := func(f *File) bool { return strings.HasPrefix(f.application, "madview") }
	kept = slices.DeleteFunc(slices.Clone(files), isExport)
	if len(kept) == 0 && !othersExist {
		return files, nil
	}
	for _, f := range files {
		if isExport(f) {
			skipped = append(skipped, Skipped{f.Path, errExport})
		}
	}
	return kept, skipped
}

// NoCaptures describes a folder in which NewFiles found nothing.
func (d *Folder) NoCaptures() error {
	entries, _ := os.ReadDir(d.path)
	if slices.ContainsFunc(entries, fs.DirEntry.IsDir) {
		return fmt.Errorf("%s: the folder holds no captures; to read its subfolders, name them, as in %s", d.path, filepath.Join(d.path, "*"))
	}
	return fmt.Errorf("%s: the folder holds no captures", d.path)
}
