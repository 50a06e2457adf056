package mcp

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// toolSwitch is one entry of a map that turns tools on and off, as opencode and Zed write them.
type toolSwitch struct {
	toolPattern
	effect toolEffect
	// overrides lets it undo an earlier switch for the very same tools, as an agent's may.
	overrides bool
	// chosen is set where true may have been meant as "only this tool".
	chosen bool
}

type toolEffect int

const (
	allowTool toolEffect = iota + 1
	askForTool
	denyTool
)

var toolEffects = map[string]toolEffect{"true": allowTool, "allow": allowTool, "ask": askForTool, "confirm": askForTool, "false": denyTool, "deny": denyTool}

// These are the folded keys of a tool's own settings that turn it on or off when they are true.
var (
	onKey  = regexp.MustCompile(`^(is)?(enabled?|allow(ed)?|active|visible|exposed?|included?)$|\*`)
	offKey = regexp.MustCompile(`^(is)?(disabled?|deny|denied|block(ed)?|hide|hidden|excluded?)$`)
)

// effectOf reads a switch's value, and is 0 for what is no switch. Of an object's fields, the strictest counts.
func effectOf(value member) toolEffect {
	effect := toolEffects[strings.ToLower(value.written())]
	for _, field := range value.fields() {
		effect = max(effect, settingEffect(field))
	}
	return effect
}

// settingEffect reads a field such as "disabled": true, or a rule for particular arguments such as "git *": "ask".
func settingEffect(field member) toolEffect {
	word, key := strings.ToLower(field.written()), fold(field.key)
	switch {
	case word != "true" && word != "false", onKey.MatchString(key):
		return toolEffects[word]
	case !offKey.MatchString(key):
		return 0
	case word == "true":
		return denyTool
	}
	return allowTool
}

// toolSwitches reads entries of the map parent, and warns once of those that are no switches.
func (f *configFile) toolSwitches(parent member, entries []member, reading nameReading) (switches []toolSwitch) {
	warned := false
	for _, m := range entries {
		pattern := toolPattern{text: m.key, reading: reading, label: f.place(m) + ": " + quoteName(m.key)}
		switch effect := effectOf(m); {
		case effect != 0:
			switches = append(switches, toolSwitch{toolPattern: pattern, effect: effect, chosen: fold(parent.key) == "tools" && m.key != "*"})
			for _, field := range m.fields() {
				if settingEffect(field) == 0 {
					f.warnIfFilter(field, true)
				}
			}
		case !warned:
			warned = true
			f.warnf(m, `%q has values that are no filter, as for %s, and Paddock does not apply them; to hide a tool, write false or "deny"`, parent.key, quoteName(m.key))
		}
	}
	return switches
}

// switchRules makes a rule of each switch that denies. Only a later and narrower switch makes an exception to it.
func (f *configFile) switchRules(switches []toolSwitch) (rules []toolRule) {
	for i, s := range switches {
		if s.effect == askForTool {
			f.warnOfAsking(s.label)
		}
		if s.effect != denyTool {
			continue
		}
		rule := toolRule{hide: s.toolPattern}
		for _, later := range switches[i+1:] {
			if later.effect != denyTool && matchGlob(s.text, later.text) && (later.text != s.text || later.overrides) {
				rule.except = append(rule.except, later.toolPattern)
			}
		}
		rules = append(rules, rule)
	}
	if i := slices.IndexFunc(switches, func(s toolSwitch) bool { return s.chosen && s.effect == allowTool }); i >= 0 && rules == nil {
		f.warnings = append(f.warnings, switches[i].label+` is turned on, but no tool is turned off, so none is hidden; to allow only some, put "*": false first`)
	}
	return rules
}

var (
	opencodeTool = regexp.MustCompile(`^(read|write|edit|multiedit|patch|apply_patch|glob|grep|list|bash|shell|task|subagent|skill|lsp|question|` +
		`todoread|todowrite|webfetch|websearch|codesearch|external_directory|doom_loop)$`)
	plainWord  = regexp.MustCompile(`^[A-Za-z]+$`)
	geminiFlag = regexp.MustCompile(`^(sandbox|(sandbox|auto|use|enable|disable)[A-Z].*)$`)
)

// isToolSwitch tells opencode's switches from the settings that Gemini CLI keeps under the same key, "tools".
func isToolSwitch(m member) bool {
	mayBeSwitch := m.isObject() || effectOf(m) != 0
	return toolFilterKeys["tools."+fold(m.key)] == 0 && (!plainWord.MatchString(m.key) || mayBeSwitch && !geminiFlag.MatchString(m.key))
}

// isRuleList reports whether "permissions" is opencode's list of rules, and not Claude Code's object.
func isRuleList(m member) bool {
	return m.isList() && !slices.ContainsFunc(m.elements(), func(rule member) bool {
		return !rule.get("action").isText() || !rule.has("effect")
	})
}

// agentKeys hold opencode's agents, once called modes, or the settings of Zed's agent, once called its assistant.
var agentKeys = []string{"agent", "agents", "assistant", "mode"}

// readSwitches applies opencode's switches, those of the file before those of its default agent, and Zed's.
func (f *configFile) readSwitches() {
	switches := slices.Concat(f.opencodeSwitches(f.root), f.opencodeSwitches(f.root.get("mcp")))
	for _, key := range agentKeys {
		agents := f.root.get(key)
		if agents.has("profiles", "defaultprofile", "toolpermissions") {
			f.hasFilters = true
			f.rules = slices.Concat(f.rules, f.switchRules(f.zedProfile(agents)), f.switchRules(f.zedPermissions(agents)))
			continue
		}
		for _, agent := range agents.fields() {
			switches = append(switches, f.agentSwitches(agent)...)
		}
	}
	f.hasFilters = f.hasFilters || len(switches) > 0
	f.rules = append(f.rules, f.switchRules(switches)...)
}

// agentSwitches returns the switches of opencode's default agent, and warns of any other filter in an agent.
func (f *configFile) agentSwitches(agent member) []toolSwitch {
	isDefault := agent.key == cmp.Or(f.root.get("defaultagent").written(), "build")
	if !isDefault && subjectWord.MatchString(keyWords(agent.key)) || fold(agent.key) == "permission" { // A setting, and no agent's name.
		f.warnIfFilter(agent, true)
		return nil
	}
	for _, m := range agent.fields() {
		if key := fold(m.key); key != "permission" && (key != "tools" || !m.isObject()) && (key != "permissions" || !isRuleList(m)) {
			f.warnIfFilter(m, false)
		}
	}
	switches := f.opencodeSwitches(agent)
	if !isDefault {
		if slices.ContainsFunc(switches, func(s toolSwitch) bool { return s.effect == denyTool }) {
			f.warnf(agent, `the filters of the agent %s are not applied; to apply them, name it in "default_agent"`, quoteName(agent.key))
		}
		return nil
	}
	for i := range switches {
		switches[i].overrides = true
	}
	return switches
}

func (f *configFile) opencodeSwitches(section member) (switches []toolSwitch) {
	add := func(parent member, entries []member) {
		entries = slices.DeleteFunc(entries, func(m member) bool { return opencodeTool.MatchString(m.key) })
		for _, s := range f.toolSwitches(parent, entries, qualifiedName) {
			if s.effect == denyTool {
				s.reading = anyName
			}
			switches = append(switches, s)
		}
	}
	// Directly under "mcp", these keys may be the names of servers.
	isSetting := func(m member) bool { return fold(section.key) != "mcp" || !isServer(m) }
	if tools := section.get("tools"); isSetting(tools) {
		add(tools, slices.DeleteFunc(tools.fields(), func(m member) bool { return !isToolSwitch(m) }))
	}
	switch permission := section.get("permission"); {
	case !isSetting(permission):
	case permission.isObject():
		add(permission, permission.fields())
	case effectOf(permission) != 0:
		add(permission, []member{{"*", permission.value}})
	default:
		f.warnOfShape(permission)
	}
	if rules := section.get("permissions"); isRuleList(rules) {
		for _, rule := range rules.elements() {
			add(rules, []member{{rule.get("action").written(), rule.get("effect").value}})
		}
	}
	return switches
}

func (f *configFile) zedProfile(agent member) []toolSwitch {
	name := cmp.Or(agent.get("defaultprofile").written(), "write")
	var profile member
	profiles := agent.get("profiles")
	if profiles.found() && !profiles.isObject() {
		f.warnOfShape(profiles)
		return nil
	}
	for _, m := range profiles.fields() {
		switch {
		case m.key == name && !m.isObject():
			f.warnOfShape(m)
			return nil
		case m.key == name:
			profile = m
		case !agent.has("defaultprofile"):
			f.warnf(m, `the profile %s is not applied; to apply it, name it in "default_profile"`, quoteName(m.key))
		}
	}
	// Only the profile "write" starts with every server's tools.
	all := toolSwitch{toolPattern: toolPattern{text: "*"}, effect: denyTool}
	if enabled := profile.get("enableallcontextservers"); enabled.found() && f.boolean(enabled) || !enabled.found() && name == "write" {
		all.effect = allowTool
	}
	switches := []toolSwitch{all}
	for _, server := range f.membersAt(profile, "contextservers") {
		for _, tool := range f.membersAt(server, "tools") {
			switches = append(switches, f.zedSwitch("mcp:"+server.key+":"+tool.key, tool))
		}
	}
	return switches
}

func (f *configFile) zedPermissions(agent member) (switches []toolSwitch) {
	permissions := agent.get("toolpermissions")
	if all := permissions.get("default"); all.found() {
		switches = append(switches, f.zedSwitch("*", all))
	}
	for _, tool := range f.membersAt(permissions, "tools") {
		if !strings.HasPrefix(tool.key, "mcp:") {
			continue
		}
		for _, setting := range f.members(tool) {
			if setting.key == "default" {
				switches = append(switches, f.zedSwitch(tool.key, setting))
			} else {
				f.warnIfFilter(setting, true)
			}
		}
	}
	return switches
}

// zedSwitch reads a value that can only be a filter.
func (f *configFile) zedSwitch(name string, value member) toolSwitch {
	effect := effectOf(value)
	if effect == 0 {
		f.failf(value, `%s must be true, false, "allow", "confirm" or "deny"`, quoteName(value.key))
	}
	return toolSwitch{toolPattern: toolPattern{text: name, reading: qualifiedName, label: f.place(value) + ": " + quoteName(name)}, effect: effect}
}

// membersAt lists the object under a folded key. The parent and the key may be absent, but not of another shape.
func (f *configFile) membersAt(parent member, key string) []member {
	if parent.found() && slices.ContainsFunc(f.members(parent), func(m member) bool { return fold(m.key) == key }) {
		return f.members(parent.get(key))
	}
	return nil
}
