package bridge

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"openclaw-slop/slop"
)

const (
	typeAvailable   = "provider-available"
	typeUnavailable = "provider-unavailable"
	typeOpen        = "relay-open"
	typeClose       = "relay-close"
	typeRelay       = "slop-relay"

	maxNameBytes = 200
	maxURLBytes  = 2 << 10
	// maxKeyBytes allows for a key that holds the longest URL, with every byte escaped.
	maxKeyBytes = 8 << 10
	// maxAnnouncementBytes bounds what a host keeps of each tab.
	maxAnnouncementBytes = 16 << 10
	maxBatchDepth        = 8
)

// lenient accepts the lone surrogates that JavaScript emits.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// A frame is one message on the bridge. It is shared, and never changes once it is made.
type frame struct {
	Type     string         `json:"type"`
	TabID    int64          `json:"tabId,omitzero"`
	Key      string         `json:"providerKey"`
	Provider provider       `json:"provider,omitzero"`
	Message  jsontext.Value `json:"message,omitzero"`

	raw     []byte
	host    string // of Provider.URL
	parts   []part // Message, or the messages of a batch
	garbled bool   // a relayed message that cannot be read
}

type provider struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Transport string `json:"transport"`
	URL       string `json:"url,omitzero"`
}

// parseFrame returns nil for anything that is not a usable frame of the protocol.
func parseFrame(raw []byte) *frame {
	f := &frame{raw: raw}
	f.garbled = json.Unmarshal(raw, f, lenient) != nil
	usable := false
	switch f.Type {
	case typeAvailable:
		usable = !f.garbled && f.tidyAnnouncement()
	case typeUnavailable, typeOpen, typeClose:
		usable = !f.garbled
	case typeRelay:
		usable = f.garbled || f.Message.Kind() == '{'
		f.garbled = f.garbled || !f.unpack(f.Message, 0)
	}
	if !usable || f.Key == "" || len(f.Key) > maxKeyBytes {
		return nil
	}
	return f
}

// tidyAnnouncement bounds what the page chose, and reports whether the tab can be reached.
func (f *frame) tidyAnnouncement() bool {
	p := &f.Provider
	switch p.Transport {
	case "postmessage", "":
		p.Transport, p.URL = "postmessage", ""
	case "ws":
		u, err := slop.ParseURL(p.URL, "ws", "wss")
		if err != nil || len(p.URL) > maxURLBytes {
			return false
		}
		p.URL, f.host = strings.TrimSpace(p.URL), u.Host
	default:
		return false
	}
	if len(p.Name) > maxNameBytes {
		p.Name = strings.ToValidUTF8(p.Name[:maxNameBytes-len("…")], "") + "…"
	}
	p.ID, f.Message = f.Key, nil
	if len(f.raw) > maxAnnouncementBytes {
		f.encode()
	}
	return true
}

func (f *frame) encode() *frame {
	f.raw = []byte(slop.ValueOf(f))
	return f
}

func controlFrame(kind, key string) *frame { return (&frame{Type: kind, Key: key}).encode() }

func relayFrame(key string, message slop.Value) *frame {
	return (&frame{Type: typeRelay, Key: key, Message: jsontext.Value(message)}).encode()
}

// A part is one SLOP message, read as far as tells whose it is. Ids may be of any type.
type part struct {
	Type         slop.Value `json:"type"`
	ID           slop.Value `json:"id"`
	Subscription slop.Value `json:"subscription"`
	Provider     slop.Value `json:"provider"`
	Messages     slop.Value `json:"messages"`

	text []byte
}

func readPart(text []byte) (part, error) {
	p := part{text: text}
	err := json.Unmarshal(text, &p, lenient)
	return p, err
}

// unpack opens batches, which may mix our messages with other consumers'.
func (f *frame) unpack(message []byte, depth int) (readable bool) {
	p, err := readPart(message)
	if err != nil || depth > maxBatchDepth {
		return false
	}
	if p.Type.Text() != "batch" {
		f.parts = append(f.parts, p)
		return true
	}
	for _, inner := range p.Messages.Items() {
		if !f.unpack([]byte(inner), depth+1) {
			return false
		}
	}
	return true
}
