package gateway

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"openclaw-slop/slop/apps/apptest"
)

const png = "\x89PNG\r\n\x1a\n"

var must = apptest.Must

func workspaceWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func TestFilesStayInTheWorkspace(t *testing.T) {
	outside := workspaceWith(t, map[string]string{"secret.txt": "secret"})
	dir := workspaceWith(t, map[string]string{"a.txt": "a", ".env": "KEY=1"})
	linked := filepath.Join(outside, "workspace")
	for link, target := range map[string]string{
		linked: dir, dir + "/relative.txt": "a.txt", dir + "/absolute.txt": dir + "/a.txt",
		dir + "/out.txt": outside + "/secret.txt", dir + "/out": outside, dir + "/env.txt": ".env", dir + "/loop.txt": "loop.txt",
	} {
		must(t, os.Symlink(target, link))
	}
	must(t, os.Mkdir(dir+"/folder.txt", 0o700))
	must(t, syscall.Mkfifo(dir+"/pipe.txt", 0o600))

	for _, path := range []string{"a.txt", "./folder.txt/../a.txt", "relative.txt", "absolute.txt", dir + "/a.txt", linked + "/a.txt"} {
		if parts, err := fileParts(linked, []string{path}); err != nil || string(parts[0].Source.Data) != "a" {
			t.Errorf("%s: %v", path, err)
		}
	}
	for _, path := range []string{
		"", "missing.txt", "out.txt", "out/secret.txt", outside + "/secret.txt", outside + "/missing.txt",
		"../" + filepath.Base(outside) + "/secret.txt", "folder.txt", "pipe.txt", "loop.txt", "a.txt\x00",
	} {
		_, err := fileParts(dir, []string{path})
		contains(t, err, errNoFile.Error())
	}
	_, err := fileParts(dir, []string{"env.txt"})
	contains(t, err, "takes only")
}

func TestFileContent(t *testing.T) {
	good := map[string]string{
		"a.PNG": png, "a.jpg": "\xff\xd8\xff\xe0", "a.gif": "GIF87a", "a.webp": "RIFF\x00\x00\x00\x00WEBPVP8 ",
		"a.heic": "\x00\x00\x00\x18ftypheic", "a.heif": "\x00\x00\x00\x18ftypmif1", "a.pdf": "%PDF-1.7",
		"a.txt": "BMW, née \x1b[1m", "a.md": "<h1>", "a.html": "<p>", "a.csv": "a,b", "a.json": "\ufeff[1]\n",
	}
	bad := map[string]string{
		"b.png": "GIF87a", "b.jpg": "text", "b.heic": "\x00\x00\x00\x18ftypavif", "b.pdf": png,
		"b.txt": png, "b.md": "a\x00", "b.csv": "%PDF-1.7", "b.json": "{", "b.html": "n\xe9e",
	}
	dir := workspaceWith(t, good)
	for name := range good {
		if _, err := fileParts(dir, []string{name}); err != nil {
			t.Error(err)
		}
	}
	dir = workspaceWith(t, bad)
	for name := range bad {
		_, err := fileParts(dir, []string{name})
		contains(t, err, "that its extension says")
	}
}

func TestFileLimits(t *testing.T) {
	sized := func(start string, size int) string { return start + strings.Repeat("x", size-len(start)) }
	dir := workspaceWith(t, map[string]string{
		"10.png": sized(png, 10<<20), "over.png": sized(png, 10<<20+1), "5.txt": sized("", 5<<20), "over.txt": sized("", 5<<20+1),
		"2.txt": sized("", 2<<20), "a.txt": "a", "empty.txt": "", "a.zip": "PK",
	})
	for paths, want := range map[string]string{
		"10.png 2.txt": "", "5.txt": "", strings.Repeat("a.txt ", 8): "",
		"over.png": "larger than 10 MB", "over.txt": "larger than 5 MB", "10.png 2.txt a.txt": "12 MB together",
		strings.Repeat("a.txt ", 9): "at most 8", "empty.txt": "empty", "a.zip": "takes only .csv",
	} {
		if _, err := fileParts(dir, strings.Fields(paths)); want == "" {
			must(t, err)
		} else {
			contains(t, err, want)
		}
	}
}

// The guard only reads its argument: nothing here is looked up or fetched.
func TestLinks(t *testing.T) {
	const long = "https://example.com/"
	for _, link := range []string{
		"HTTPS://Example.COM./a?b=@c#d", "http://example.com:8080", "http://xn--bcher-kva.example.org", "http://local.example.com",
		"http://203.0.113.7/a", "http://[2001:db8::1]/a", long + strings.Repeat("x", maxLinkLength-len(long)),
	} {
		if _, err := linkParts([]string{link}); err != nil {
			t.Errorf("%s: %v", link, err)
		}
	}
	for link, want := range map[string]string{
		"ftp://example.com/a": "http://", "example.com/a": "http://", "http:///a": "http://", "http:example.com": "http://",
		`http://localhost\.example.com`: "http://", "http://%31%32%37.0.0.1": "http://", "http://example.com/\n": "http://",
		"https://me:hunter2@example.com": "no user name", "https://@example.com": "no user name",
		long + strings.Repeat("x", maxLinkLength-len(long)+1): "longer than 2048",
	} {
		_, err := linkParts([]string{link})
		if contains(t, err, want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
	for host := range strings.FieldsSeq(`
		localhost LOCALHOST. a.localhost nas nas.local nas.lan db.internal a.home.arpa :80 a..com
		127.0.0.1 127.0.0.1. 127.1 2130706433 0x7f.0.0.0x1 0177.0.0.1 １２７.０.０.１ 127。0。0。1 0.0.0.0 0.1.2.3
		10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
		[::] [::1] [::ffff:127.0.0.1] [::ffff:a00:1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [2001::1]
		[fe80::1] [fec0::1] [fd00::1] [ff02::1] [2001:db8::1%25eth0]`) {
		if _, err := linkParts([]string{"http://" + host + "/a"}); err == nil {
			t.Errorf("%s passes", host)
		}
	}
	_, err := linkParts(slices.Repeat([]string{long}, maxLinks))
	must(t, err)
	_, err = linkParts(slices.Repeat([]string{long}, maxLinks+1))
	contains(t, err, "at most 8")
}
