package remote

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"openclaw-slop/slop/apps"
)

const token, encoded = "s3cret", "czNjcmV0"

func dial(t *testing.T, url string) *Client {
	c, err := New("Server", apps.Settings{URL: url, Token: token}, "Authorization", "Basic "+encoded)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return dial(t, server.URL+"/base/")
}

func answer(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestSettings(t *testing.T) {
	for want, settings := range map[string]apps.Settings{
		"http:// or https://": {URL: "localhost:1"},
		"no user name":        {URL: "http://me:" + token + "@localhost"},
		"no query":            {URL: "http://localhost?key=" + token},
		"without TLS":         {URL: "http://server.invalid", Token: token},
		"line break":          {URL: "http://localhost", Token: token + "\n"},
	} {
		if _, err := New("Server", settings, "", ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRequests(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%q", fmt.Sprintln(r.Method, r.URL, r.Header["Authorization"], r.Header["Content-Type"], string(body)))
	})
	var got string
	if err := c.Get(t.Context(), "/a", &got); err != nil || got != "GET /base/a [Basic czNjcmV0] [] \n" {
		t.Errorf("got %q, %v", got, err)
	}
	if err := c.Post(t.Context(), "/a", []int{1}, &got); err != nil || got != "POST /base/a [Basic czNjcmV0] [application/json] [1]\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestErrorsNameTheCauseAndNotTheToken(t *testing.T) {
	var redirected atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { redirected.Store(true) }))
	defer elsewhere.Close()
	for _, c := range []struct {
		handler http.HandlerFunc
		want    string
		notRun  bool
	}{
		{answer(401, "text/plain", "bad "+token+" "+encoded), `("bad [token] [token]"): check the app's "token"`, true},
		{answer(404, "text/html", "<p>"), `404 Not Found: check the app's "url"`, true},
		{answer(400, "application/json", `{"name":"E","data":{"message":"why"}}`), `("why")`, true},
		{answer(500, "application/json", `{"error":{"message":"why"}}`), `("why")`, false},
		{answer(200, "text/html", "<p>"), "with the JSON expected", false},
		{answer(200, "application/json", strings.Repeat(" ", MaxBodyBytes+1)), "limit of 16 MiB", false},
		{http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP, "redirects are not followed", true},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "lost the connection to Server at 127.0.0.1", false},
	} {
		err := serve(t, c.handler).Post(t.Context(), "/a", 1, new(any))
		if err == nil || !strings.Contains(err.Error(), c.want) || NotRun(err) != c.notRun || redirected.Load() {
			t.Errorf("got %v (not run: %v), want %q", err, NotRun(err), c.want)
		}
	}
	elsewhere.Close()
	if err := dial(t, elsewhere.URL).Get(t.Context(), "/", nil); !NotRun(err) || !strings.Contains(err.Error(), "cannot reach Server") {
		t.Errorf("got %v", err)
	}
}

func readAll(t *testing.T, c *Client, timeout time.Duration) (events []Event, err error) {
	stream, err := c.Open(t.Context(), Request{Timeout: timeout})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	for event, err := range stream.Events() {
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
	return events, nil
}

func TestStream(t *testing.T) {
	large := strings.Repeat("x", 70_000)
	events, err := readAll(t, serve(t, answer(200, "text/event-stream", "event: a\nid: 1\ndata: "+large+"\n\n: beat\n\ndata: b\n\ndata: half")), 0)
	if err != nil || len(events) != 2 || events[0] != (Event{"a", large}) || events[1] != (Event{"", "b"}) {
		t.Errorf("got %d events, %v", len(events), err)
	}
	for want, handler := range map[string]http.HandlerFunc{
		"with a stream of events": answer(200, "text/html", ""),
		"limit of 16 MiB":         answer(200, "text/event-stream", "data: "+strings.Repeat("x", MaxBodyBytes)),
		"lost the connection": func(w http.ResponseWriter, r *http.Request) {
			answer(200, "text/event-stream", "data: "+large)(w, r)
			panic(http.ErrAbortHandler)
		},
	} {
		if _, err := readAll(t, serve(t, handler), 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSilence(t *testing.T) {
	for _, begun := range []bool{false, true} {
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if begun {
				answer(200, "text/event-stream", "")(w, r)
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		})
		_, streamErr := readAll(t, c, 50*time.Millisecond)
		callErr := c.Do(t.Context(), Request{Timeout: 50 * time.Millisecond}, nil)
		if strings.Count(fmt.Sprint(streamErr, callErr), "it was silent for 50ms") != 2 {
			t.Errorf("got %v and %v", streamErr, callErr)
		}
	}
}
