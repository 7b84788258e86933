package plugin

import (
	"bufio"
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/jsonrpc2"
)

// maxLineBytes bounds one message from the host. A full batch of the largest requests fits.
const maxLineBytes = 32 << 20

// wire keeps values as they were written, lone surrogates included.
var wire = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))

// An envelope is one JSON-RPC message.
type envelope struct {
	Version string          `json:"jsonrpc"`
	ID      jsontext.Value  `json:"id,omitzero"`
	Method  string          `json:"method,omitzero"`
	Params  jsontext.Value  `json:"params,omitzero"`
	Result  any             `json:"result,omitzero"`
	Error   *jsonrpc2.Error `json:"error,omitzero"`
}

// A lineStream is a jsonrpc2.ObjectStream of one message a line. The library's
// own closes on a malformed line, drops the replies in flight at EOF, sorts the
// keys of params, and encodes a result four times over. So this one answers bad
// lines itself, and keeps params and results out of the library's hands.
type lineStream struct {
	in    *bufio.Reader
	drain func() // waits for the replies in flight

	// current is the request being handled. Only the read loop touches it.
	current envelope

	writing sync.Mutex
	out     *bufio.Writer
}

func newLineStream(in io.Reader, out io.Writer, drain func()) *lineStream {
	return &lineStream{in: bufio.NewReaderSize(in, 64<<10), out: bufio.NewWriterSize(out, 64<<10), drain: drain}
}

var errLongLine = fmt.Errorf("the line is over the limit of %d MiB", maxLineBytes>>20)

func (s *lineStream) readLine() (line []byte, err error) {
	for size := 0; ; {
		part, err := s.in.ReadSlice('\n')
		if size += len(part); size <= maxLineBytes {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case size > maxLineBytes:
			return nil, errLongLine
		case err != nil && size == 0:
			return nil, err
		default:
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), nil
		}
	}
}

// ReadObject hands the library the next valid message.
func (s *lineStream) ReadObject(v any) error {
	message := v.(stdjson.Unmarshaler)
	for {
		line, err := s.readLine()
		if err != nil && !errors.Is(err, errLongLine) {
			s.drain()
			return err
		}
		if err == nil && len(line) == 0 {
			continue
		}
		s.current = envelope{}
		if err == nil {
			err = s.parse(line, message)
		}
		if err == nil {
			return nil
		}
		code := int64(jsonrpc2.CodeInvalidRequest)
		if line != nil && !jsontext.Value(line).IsValid(wire) {
			code = jsonrpc2.CodeParseError
		}
		id := jsontext.Value("null")
		if kind := s.current.ID.Kind(); code != jsonrpc2.CodeParseError && (kind == '"' || kind == '0') {
			id = s.current.ID
		}
		s.reply(id, nil, &jsonrpc2.Error{Code: code, Message: "expected one JSON-RPC message a line: " + err.Error()})
	}
}

func (s *lineStream) parse(line []byte, message stdjson.Unmarshaler) error {
	if err := json.Unmarshal(line, &s.current, wire); err != nil {
		return err
	}
	if s.current.Method == "" {
		return message.UnmarshalJSON(line) // an answer to a call of ours, or nothing
	}
	if kind := s.current.ID.Kind(); s.current.ID != nil && kind != '"' && kind != '0' && kind != 'n' {
		return errors.New("its id must be a string or a number")
	}
	bare, err := json.Marshal(envelope{Method: s.current.Method}, wire)
	if err != nil {
		return err
	}
	return message.UnmarshalJSON(bare)
}

// WriteObject writes a call of ours.
func (s *lineStream) WriteObject(v any) error { return s.write(v) }

// reply answers a request, unless it was a notification.
func (s *lineStream) reply(id jsontext.Value, result any, failure *jsonrpc2.Error) {
	if id == nil {
		return
	}
	_ = s.write(&envelope{Version: "2.0", ID: id, Result: result, Error: failure}) // the host is gone, and EOF follows
}

func (s *lineStream) write(v any) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := json.MarshalWrite(s.out, v, wire); err != nil {
		return err
	}
	_ = s.out.WriteByte('\n') // Flush reports it
	return s.out.Flush()
}

func (s *lineStream) Close() error { return nil }
