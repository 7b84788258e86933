package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"openclaw-slop/slop"
)

// The sizes of one file are the gateway's defaults. The total, a third larger
// in base64, stays below its limit of 20 MB for a request.
const (
	maxFiles      = 8
	maxImageMB    = 10
	maxDocumentMB = 5
	maxTotalMB    = 12
)

// mediaTypes holds what the gateway takes by default.
var mediaTypes = map[string]string{
	".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".gif": "image/gif",
	".webp": "image/webp", ".heic": "image/heic", ".heif": "image/heif",
	".txt": "text/plain", ".md": "text/markdown", ".markdown": "text/markdown", ".html": "text/html",
	".htm": "text/html", ".csv": "text/csv", ".json": "application/json", ".pdf": "application/pdf",
}

// heifBrands name the formats of the HEIF container that are not AVIF.
var heifBrands = []string{"heic", "heix", "hevc", "hevx", "heim", "heis", "mif1", "msf1"}

// errNoFile is the same for a file that is missing and one that is elsewhere, so it tells nothing of the rest of the disk.
var errNoFile = errors.New("it is not a file in the agent's workspace")

func mediaType(path string) string { return mediaTypes[strings.ToLower(filepath.Ext(path))] }

func isImage(mediaType string) bool { return strings.HasPrefix(mediaType, "image/") }

// fileParts reads files of the workspace.
func fileParts(workspace string, paths []string) (parts []part, err error) {
	if len(paths) > maxFiles {
		return nil, fmt.Errorf("%d files are too many: attach at most %d", len(paths), maxFiles)
	}
	total := 0
	for _, path := range paths {
		p, err := filePart(workspace, path)
		if err != nil {
			return nil, fmt.Errorf("cannot attach %.200q: %w", path, err)
		}
		if total += len(p.Source.Data); total > maxTotalMB<<20 {
			return nil, fmt.Errorf("the files are larger than %d MB together: attach fewer", maxTotalMB)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func filePart(workspace, path string) (part, error) {
	file, err := openWithin(workspace, path)
	if err != nil {
		return part{}, err
	}
	defer file.Close()
	// The file's own name counts, or a link could give any file an extension that passes.
	media := mediaType(file.Name())
	if media == "" {
		return part{}, fmt.Errorf("the gateway takes only %s", strings.Join(slices.Sorted(maps.Keys(mediaTypes)), " "))
	}
	p, limit := part{Type: "input_image", Source: source{Type: "base64", MediaType: media}}, maxImageMB
	if !isImage(media) {
		p.Type, p.Source.Filename, limit = "input_file", filepath.Base(path), maxDocumentMB
	}
	p.Source.Data, err = io.ReadAll(io.LimitReader(file, int64(limit)<<20+1))
	switch {
	case err != nil:
		return part{}, err
	case len(p.Source.Data) == 0:
		return part{}, errors.New("it is empty")
	case len(p.Source.Data) > limit<<20:
		return part{}, fmt.Errorf("it is larger than %d MB", limit)
	case !holds(p.Source.Data, media):
		return part{}, fmt.Errorf("its content is not the %s that its extension says (text must be UTF-8)", media)
	}
	return p, nil
}

// openWithin opens a regular file that is in the workspace once links are resolved.
func openWithin(workspace, path string) (*os.File, error) {
	if !filepath.IsAbs(workspace) {
		return nil, errors.New("the agent has no workspace")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(workspace, path)
	}
	workspace, rootErr := filepath.EvalSymlinks(workspace)
	path, pathErr := filepath.EvalSymlinks(path)
	inner, relErr := filepath.Rel(workspace, path)
	if errors.Join(rootErr, pathErr, relErr) != nil || !filepath.IsLocal(inner) {
		return nil, errNoFile
	}
	// A root holds even if a link has been swapped in since, and O_NONBLOCK keeps a pipe from hanging the call.
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(inner, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errNoFile
	}
	return file, nil
}

// holds reports whether data is of the media type.
func holds(data []byte, media string) bool {
	sniffed := http.DetectContentType(data)
	switch {
	case media == "image/heic" || media == "image/heif":
		return len(data) >= 12 && string(data[4:8]) == "ftyp" && slices.Contains(heifBrands, string(data[8:12]))
	case isImage(media) || media == "application/pdf":
		return sniffed == media
	case media == "application/json":
		_, ok := slop.ParseValue(bytes.TrimPrefix(data, []byte("\ufeff")))
		return ok
	}
	return utf8.Valid(data) && !bytes.ContainsRune(data, 0) && sniffed != "application/pdf"
}
