package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"openclaw-slop/slop"
)

const (
	maxDescriptorBytes = 64 << 10
	maxIDBytes         = 128
)

// A descriptor is how an app says where it listens.
type descriptor struct {
	id, name, description string
	pid                   int
	transport             string
	path, url             string
}

func readDescriptor(r io.Reader) (descriptor, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxDescriptorBytes+1))
	if err != nil {
		return descriptor{}, err
	}
	if len(text) > maxDescriptorBytes {
		return descriptor{}, &slop.LimitError{What: "the descriptor", Limit: maxDescriptorBytes >> 10, Unit: "KiB"}
	}
	var whole slop.Value
	if err := json.Unmarshal(text, &whole, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return descriptor{}, notJSON(text, err)
	}
	if whole.Kind() != '{' {
		return descriptor{}, errors.New(`it must be one JSON object, with "id" and "transport"`)
	}
	f := whole.Fields()
	transport := f.Get("transport").Fields()
	pid, _ := strconv.ParseInt(f.Get("pid").Text(), 10, 32) // it is optional
	return descriptor{
		id: strings.TrimSpace(f.Get("id").Text()), name: strings.TrimSpace(f.Get("name").Text()),
		description: f.Get("description").Text(), pid: int(pid),
		transport: transport.Get("type").Text(), path: transport.Get("path").Text(), url: transport.Get("url").Text(),
	}, nil
}

func notJSON(text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("its JSON is empty or ends too soon: complete it, or restart the app")
	}
	line := 1 + strings.Count(string(text[:syntax.ByteOffset]), "\n")
	return fmt.Errorf("it is not JSON: mend line %d (%w)", line, syntax.Err)
}

func (d descriptor) app(edition int64) (*App, error) {
	switch {
	case d.id == "":
		return nil, errors.New(`it has no "id": add one`)
	case len(d.id) > maxIDBytes:
		return nil, &slop.LimitError{What: "its id", Limit: maxIDBytes, Unit: "bytes"}
	}
	app := &App{
		ID: d.id, Name: cmp.Or(d.name, d.id), Description: d.description, Transport: d.transport,
		address: fmt.Sprint(d.path, d.url, d.pid), edition: edition,
	}
	switch d.transport {
	case "unix":
		if !filepath.IsAbs(d.path) {
			return nil, errors.New(`its transport needs "path", the absolute path of the socket`)
		}
		app.socket = d.path
		app.dial = func(ctx context.Context, _ string) (slop.Conn, error) {
			if err := checkSocket(d.path); err != nil {
				return nil, err
			}
			return slop.DialUnix(ctx, d.path)
		}
	case "ws":
		socket, err := slop.ParseURL(d.url, "ws", "wss")
		if err != nil {
			return nil, err
		}
		app.Transport, app.Networked = socket.Scheme+" "+socket.Host, true
		app.dial = func(ctx context.Context, _ string) (slop.Conn, error) {
			return slop.DialWebSocket(ctx, socket.String(), "")
		}
	case "stdio":
		return nil, fmt.Errorf("a stdio descriptor is never run: to allow its command, copy it to plugins.entries.slop.config.apps.%s.command", d.id)
	case "":
		return nil, errors.New(`it has no transport: add one such as "transport": {"type": "unix", "path": "/run/app.sock"}`)
	default:
		return nil, fmt.Errorf("the transport %.40q is not supported: use unix or ws", d.transport)
	}
	return app, nil
}
