package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// botToken starts with the bot's id, as a real one does.
	botToken = "1000:mock"
	// emptyPoll stands in for a long poll, so that the bot does not spin.
	emptyPoll = 300 * time.Millisecond
)

var bot = JSON{"id": 1000, "is_bot": true, "first_name": "Bot", "username": "rig_bot"}

// Telegram is a mock of the Telegram Bot API, behind OpenClaw's real Telegram channel.
// Script the model with [Model.On] before a user says something.
type Telegram struct {
	server  *httptest.Server
	updates journal[JSON]
	sent    journal[BotMessage]
	lastID  atomic.Int32
	closed  chan struct{} // closed by Close
}

// BotMessage is a message that the bot sent, or its new text after an edit.
type BotMessage struct {
	ID      int
	Chat    int
	Text    string   // in Telegram's HTML
	Buttons []Button // its inline keyboard
}

// Button is a button under a message.
type Button struct {
	Text string
	Data string `json:"callback_data"`
}

// NewTelegram starts the mock. The caller closes it, after the rig.
func NewTelegram() *Telegram {
	tg := &Telegram{closed: make(chan struct{})}
	tg.server = httptest.NewServer(http.HandlerFunc(tg.serve))
	return tg
}

// Close stops the mock.
func (tg *Telegram) Close() {
	close(tg.closed)
	tg.server.Close()
}

// Config returns the patch for [Options.Config] that connects OpenClaw to the
// mock. The users may write to the bot, each in a session of their own, and in
// any group.
func (tg *Telegram) Config(owner int, others ...int) JSON {
	users := []string{strconv.Itoa(owner)}
	for _, user := range others {
		users = append(users, strconv.Itoa(user))
	}
	return JSON{
		"channels": JSON{"telegram": JSON{
			"enabled": true, "botToken": botToken, "apiRoot": tg.server.URL, "streaming": JSON{"mode": "off"},
			"dmPolicy": "allowlist", "allowFrom": users,
			"groupPolicy": "allowlist", "groupAllowFrom": users, "groups": JSON{"*": JSON{"requireMention": false}},
		}},
		"commands": JSON{"ownerAllowFrom": []string{"telegram:" + users[0]}},
		"session":  JSON{"dmScope": "per-channel-peer"},
	}
}

// Say sends the bot a direct message from user. The id of that chat is the user's.
func (tg *Telegram) Say(user int, text string) { tg.SayIn(user, user, text) }

// SayIn sends a message from user in a chat. A group's id is negative.
func (tg *Telegram) SayIn(chat, user int, text string) {
	tg.updates.add(JSON{"message": telegramMessage(tg.nextID(), chat, telegramUser(user), text)})
}

// Press has user press a button of a message.
func (tg *Telegram) Press(user int, message BotMessage, button Button) {
	tg.updates.add(JSON{"callback_query": JSON{
		"id": fmt.Sprint(message.ID, "/", user, "/", button.Data), "chat_instance": strconv.Itoa(message.Chat),
		"from": telegramUser(user), "data": button.Data,
		"message": telegramMessage(message.ID, message.Chat, bot, message.Text),
	}})
}

// Sent returns what the bot has sent to a chat so far.
func (tg *Telegram) Sent(chat int) []BotMessage {
	return slices.DeleteFunc(tg.sent.all(), func(m BotMessage) bool { return m.Chat != chat })
}

// Await returns the bot's first message to a chat, past or future, that contains text.
func (tg *Telegram) Await(chat int, text string) (BotMessage, error) {
	message, err := tg.sent.await(fmt.Sprintf("%q in Telegram chat %d", text, chat), tg.closed, func(m BotMessage) bool {
		return m.Chat == chat && strings.Contains(m.Text, text)
	})
	if err != nil {
		sent := tg.sent.all()
		err = fmt.Errorf("%w; the bot last sent %+v", err, sent[max(0, len(sent)-3):])
	}
	return message, err
}

// botCall holds the parameters of the methods that the mock looks at.
type botCall struct {
	Offset    int
	Chat      json.Number `json:"chat_id"` // a number or a string
	MessageID int         `json:"message_id"`
	Text      string
	Markup    struct {
		Keyboard [][]Button `json:"inline_keyboard"`
	} `json:"reply_markup"`
}

func (tg *Telegram) serve(w http.ResponseWriter, r *http.Request) {
	var call botCall
	_ = json.NewDecoder(r.Body).Decode(&call) // some methods have no body
	var result any = true
	switch path.Base(r.URL.Path) {
	case "getMe":
		result = bot
	case "getWebhookInfo":
		result = JSON{"url": "", "pending_update_count": 0}
	case "getUpdates":
		result = tg.poll(call)
	case "sendMessage", "editMessageText":
		result = tg.record(call)
	}
	respond(w, http.StatusOK, JSON{"ok": true, "result": result})
}

// poll returns the updates from the offset on. An update's id is its position in the journal.
func (tg *Telegram) poll(call botCall) []JSON {
	updates := []JSON{}
	for i, update := range tg.updates.all() {
		if id := i + 1; id >= call.Offset {
			updates = append(updates, merge(JSON{"update_id": id}, update))
		}
	}
	if len(updates) == 0 {
		time.Sleep(emptyPoll)
	}
	return updates
}

func (tg *Telegram) record(call botCall) JSON {
	chat, _ := strconv.Atoi(call.Chat.String())
	id := cmp.Or(call.MessageID, tg.nextID())
	tg.sent.add(BotMessage{ID: id, Chat: chat, Text: call.Text, Buttons: slices.Concat(call.Markup.Keyboard...)})
	return telegramMessage(id, chat, bot, call.Text)
}

func (tg *Telegram) nextID() int { return int(tg.lastID.Add(1)) }

func telegramUser(id int) JSON {
	return JSON{"id": id, "is_bot": false, "first_name": fmt.Sprint("User", id)}
}

func telegramMessage(id, chat int, from JSON, text string) JSON {
	place := JSON{"id": chat, "type": "private"}
	if chat < 0 {
		place = JSON{"id": chat, "type": "group", "title": "Group"}
	}
	return JSON{"message_id": id, "date": time.Now().Unix(), "chat": place, "from": from, "text": text}
}
