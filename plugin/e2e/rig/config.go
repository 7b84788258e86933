package rig

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// JSON is a JSON object.
type JSON = map[string]any

// PluginEntry returns a patch for [Rig.Configure] that applies entry to plugins.entries.slop.
func PluginEntry(entry JSON) JSON {
	return JSON{"plugins": JSON{"entries": JSON{"slop": entry}}}
}

// Configure applies merge patches to openclaw.json: objects of the type [JSON]
// merge, nil deletes, and anything else replaces. A running gateway reloads
// the file a little later.
func (r *Rig) Configure(patches ...JSON) error {
	path := filepath.Join(r.State, "openclaw.json")
	var config JSON
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &config)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, patch := range patches {
		config = merge(config, patch)
	}
	return writeJSON(path, config)
}

// merge applies patch to base, which it may change. It leaves patch as it is.
func merge(base, patch JSON) JSON {
	if base == nil {
		base = JSON{}
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(base, key)
		case JSON:
			inner, _ := base[key].(JSON)
			base[key] = merge(inner, value)
		default:
			base[key] = value
		}
	}
	return base
}

// writeJSON replaces a private file atomically, so that a watcher never reads half of it.
func writeJSON(path string, value JSON) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600)
}

// offlineConfig is what onboarding writes, with everything that would leave the machine switched off.
func (r *Rig) offlineConfig(port int) JSON {
	on, off := JSON{"enabled": true}, JSON{"enabled": false}
	return JSON{
		"gateway": JSON{
			"mode": "local", "bind": "loopback", "port": port,
			"auth": JSON{"mode": "token", "token": r.Token},
			"http": JSON{"endpoints": JSON{"chatCompletions": on, "responses": on}},
		},
		"update":    JSON{"checkOnStart": false},
		"telemetry": off,
		"discovery": JSON{"mdns": JSON{"mode": "off"}},
		"logging":   JSON{"file": filepath.Join(r.Root, "openclaw.jsonl")},
		"models": JSON{
			"catalogRefresh": off,
			"providers": JSON{"mock": JSON{
				"baseUrl": r.Model.URL, "apiKey": "unused", "api": "openai-completions",
				"models": []JSON{{
					"id": "m", "name": "m", "input": []string{"text", "image"},
					"contextWindow": 200_000, "maxTokens": 4096,
				}},
			}},
		},
		"agents": JSON{"defaults": JSON{
			"model": JSON{"primary": "mock/m"}, "workspace": r.Workspace,
			"skipBootstrap": true, "heartbeat": JSON{"every": "0m"},
		}},
		"tools":   JSON{"profile": "full"},
		"plugins": JSON{"slots": JSON{"memory": "none"}},
	}
}

// Merged returns one patch that does what the patches do in turn, as long as none deletes.
func Merged(patches ...JSON) JSON {
	var merged JSON
	for _, patch := range patches {
		merged = merge(merged, patch)
	}
	return merged
}
