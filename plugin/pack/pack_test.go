package pack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestArchiveHoldsAllThatTheEntryReads(t *testing.T) {
	data, err := archive(os.DirFS("../.."), []byte("program"))
	must(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	must(t, err)
	modes, needed := map[string]int64{}, []string{"package/package.json", "package/openclaw.plugin.json", "package/plugin/entry/index.js"}
	relativeFile := regexp.MustCompile(`"(\.\.?/[^"]+\.js(?:on)?)"`)
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		text, err := io.ReadAll(files)
		must(t, err)
		modes[header.Name] = header.Mode
		for _, match := range relativeFile.FindAllSubmatch(text, -1) {
			needed = append(needed, path.Join(path.Dir(header.Name), string(match[1])))
		}
		if strings.Contains(header.Name, "test") {
			t.Errorf("it holds %s", header.Name)
		}
	}
	for _, name := range needed {
		if modes[name] != 0o644 {
			t.Errorf("%s has mode %o", name, modes[name])
		}
	}
	if mode := modes["package/bin/openclaw-slop"]; mode != 0o755 {
		t.Errorf("the binary has mode %o", mode)
	}
}

func TestRefusals(t *testing.T) {
	if _, err := Write(t.Context(), "../..", "windows-amd64", t.TempDir()); err == nil || !strings.Contains(err.Error(), "WSL") {
		t.Errorf("for Windows: %v", err)
	}
	if _, err := Files(fstest.MapFS{}); err == nil || !strings.Contains(err.Error(), "no package.json") {
		t.Errorf("outside a checkout: %v", err)
	}
}
