package doctor

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"openclaw-slop/plugin"
)

func TestOpenClawSettings(t *testing.T) {
	const (
		telegram = `"channels":{"telegram":{"dmPolicy":"allowlist","allowFrom":[111]}}`
		owner    = `"commands":{"ownerAllowFrom":["telegram:111"]}`
	)
	for _, c := range []struct {
		settings, check string
		level           Level
		says            string
	}{
		{``, "grant", Problem, "openclaw slop setup"},
		{`"plugins":{"entries":{"slop":{"hooks":{"allowConversationAccess":true}}}}`, "grant", OK, ""},
		{`"plugins":{"entries":{"slop":{"hooks":{"allowConversationAccess":true,"allowPromptInjection":false}}}}`, "grant", Problem, ""},

		{``, "tools", OK, "main"},
		{`"tools":{"profile":"coding"}`, "tools", OK, ""},
		{`"tools":{"profile":"messaging"}`, "tools", Problem, "tools.alsoAllow"},
		{`"tools":{"profile":"minimal","alsoAllow":["slop"]}`, "tools", OK, ""},
		{`"tools":{"allow":["exec","*_APP"]}`, "tools", Problem, "hides list_apps, app_action, app_action_batch."},
		{`"tools":{"allow":["group:plugins"],"deny":["app_*"]}`, "tools", Problem, "tools.deny hides app_action, app_action_batch."},
		{`"tools":{"byProvider":{"x":{"profile":"minimal"}}}`, "tools", Note, "tools.byProvider.x.alsoAllow"},
		{`"agents":{"entries":{"a":{"tools":{"deny":["slop"]}}}}`, "tools", Problem, "agents.entries.a.tools.deny"},
		{`"agents":{"entries":{"a":{"tools":{"deny":["slop"]}},"b":{}}}`, "tools", Note, "agents.entries.a.tools.deny"},
		{`"tools":{"profile":"minimal"},"agents":{"entries":{"a":{"tools":{"profile":"full"}}}}`, "tools", OK, ""},
		{`"agents":{"defaults":{"sandbox":{"mode":"all"}}}`, "tools", Problem, "tools.sandbox.tools.alsoAllow"},
		{`"agents":{"defaults":{"sandbox":{"mode":"all"}}},"tools":{"sandbox":{"tools":{"alsoAllow":["slop"]}}}`, "tools", OK, ""},
		{`"agents":{"entries":{"a":{"sandbox":{"mode":"all"},"tools":{"sandbox":{"tools":{"deny":["exec"]}}}}}},"tools":{"sandbox":{"tools":{"alsoAllow":["slop"]}}}`, "tools", OK, ""},

		{``, "owner", Note, "ownerAllowFrom"},
		{telegram, "owner", Problem, `'["telegram:YOUR_ID"]'`},
		{telegram + `,"commands":{"ownerAllowFrom":["*","discord:1"]}`, "owner", Problem, `'["discord:1","telegram:YOUR_ID"]'`},
		{telegram + "," + owner, "owner", OK, "telegram:111"},

		{telegram, "session", OK, ""},
		{telegram + "," + owner, "session", OK, ""},
		{`"channels":{"telegram":{}},` + owner, "session", Note, "pair"},
		{`"channels":{"telegram":{"accounts":{"a":{"allowFrom":["111","222"]}}}},` + owner, "session", Problem, "from telegram:222 share"},
		{`"channels":{"telegram":{"allowFrom":["*"]}}`, "session", Problem, "dmScope"},
		{`"channels":{"telegram":{"allowFrom":["*"]}},"session":{"dmScope":"per-peer"}`, "session", OK, ""},

		{``, "approvals", Note, "UI"},
		{telegram, "approvals", Problem, "Nobody"},
		{telegram + "," + owner, "approvals", OK, "telegram"},
		{`"approvals":{"plugin":{"enabled":true,"mode":"targets"}}`, "approvals", Problem, "has none"},
	} {
		var settings OpenClaw
		if err := json.Unmarshal([]byte("{"+c.settings+"}"), &settings); err != nil {
			t.Fatal(err)
		}
		found := slices.DeleteFunc(settings.Check(plugin.DefaultConfig()), func(f Finding) bool { return f.Check != c.check })
		if f := found[len(found)-1]; f.Level != c.level || !strings.Contains(f.Text+" "+f.Fix, c.says) || f.Level == Problem && f.Fix == "" {
			t.Errorf("{%s}: want %s with %q, got %+v", c.settings, c.level, c.says, found)
		}
	}
}
