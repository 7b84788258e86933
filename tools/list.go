package tools

import (
	"cmp"
	"fmt"
	"slices"

	"openclaw-slop/discovery"
	"openclaw-slop/tools/view"
)

// maxDescription is how much of an app's description the list shows.
const maxDescription = 200

// A Listing is one line of the list of apps. Its texts are raw.
type Listing struct {
	ID          string `json:"id,omitzero"`
	Name        string `json:"name,omitzero"`
	Description string `json:"description,omitzero"`
	Transport   string `json:"transport,omitzero"`
	Status      string `json:"status"` // connected, available or unreachable
	Cause       string `json:"cause,omitzero"`
	Source      string `json:"source,omitzero"` // of a descriptor or setting that is at fault
}

// Listings returns every app, as one chat sees it.
func (s *Service) Listings(chatKey string) []Listing {
	r := &request{Service: s, chat: s.enter(chatKey)}
	defer s.leave(r.chat)
	return r.listings()
}

func (r *request) listings() []Listing {
	catalog := r.registry.Rescan()
	apps, connected := r.known(catalog)
	var all []Listing
	for _, app := range apps {
		l := Listing{ID: app.ID, Name: app.Name, Description: app.Description, Transport: app.Transport, Status: "available"}
		if err := r.registry.Trouble(app, r.chat.key); err != nil {
			l.Status, l.Cause = "unreachable", err.Error()
		} else if connected[app.ID] {
			l.Status = "connected"
		}
		all = append(all, l)
	}
	for _, reject := range catalog.Rejects {
		if !reject.Exited {
			all = append(all, Listing{ID: reject.ID, Name: reject.Name, Status: "unreachable", Cause: reject.Cause, Source: reject.Source})
		}
	}
	return all
}

// Line returns the listing as one inert line, with so much of the description.
func (l Listing) Line(description int) string {
	line := "- "
	if l.ID != "" {
		line += title(&discovery.App{ID: l.ID, Name: l.Name}) + " "
	}
	line += "[" + view.Text(cmp.Or(l.Source, l.Transport, "gone"), maxPath) + "] " + l.Status
	if l.Cause != "" {
		line += ": " + view.Text(l.Cause, maxReason)
	}
	if l.Description != "" && description > 0 {
		line += " — " + view.Quote(l.Description, description)
	}
	return line
}

func (r *request) listApps() Result {
	all := r.listings()
	if len(all) == 0 {
		return success("No apps are running. An app appears here once it is started with SLOP turned on.")
	}
	const room = 200 // for the first and last lines
	var text string
	var left int
	for _, description := range []int{maxDescription, 0} {
		items := make([]string, len(all))
		for i, l := range all {
			items[i] = l.Line(description)
		}
		if text, left = fitting(items, r.budget-room); left == 0 {
			break
		}
	}
	if left > 0 {
		text += fmt.Sprintf("\n(%d more: connect_app with part of a name finds them)", left)
	}
	if slices.ContainsFunc(all, func(l Listing) bool { return l.Name != "" && l.Name != l.ID }) {
		return success("Apps, as name (id):\n" + text)
	}
	return success("Apps:\n" + text)
}
