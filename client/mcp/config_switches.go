package mcp

import (
	"cmp"
	"fmt"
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
}

type toolEffect int

const (
	allowTool toolEffect = iota + 1
	askForTool
	denyTool
)

var toolEffects = map[string]toolEffect{"true": allowTool, "allow": allowTool, "ask": askForTool, "confirm": askForTool, "false": denyTool, "deny": denyTool}

func (f *configFile) toolSwitch(name string, value member, reading nameReading) toolSwitch {
	pattern := toolPattern{text: f.checkGlob(value, name), reading: reading, label: f.place(value) + ": " + quoteName(name)}
	return toolSwitch{toolPattern: pattern, effect: f.effect(value)}
}

// effect reads a switch's value. Of rules for particular arguments, it takes the strictest.
func (f *configFile) effect(value member) toolEffect {
	effect := toolEffects[value.written()]
	switch {
	case value.isBool():
		effect = toolEffects[f.literal(value)]
	case value.isObject():
		effect = allowTool
		for _, rule := range f.members(value) {
			effect = max(effect, f.effect(member{value.key, rule.value}))
		}
	case effect == 0:
		f.failf(value, `%s must be true, false, "allow", "ask" or "deny"`, quoteName(value.key))
	}
	return effect
}

// switchRules makes a rule of each switch that denies. Only a later and narrower switch makes an exception to it.
func (f *configFile) switchRules(switches []toolSwitch) (rules []toolRule) {
	for i, s := range switches {
		if s.effect == askForTool {
			f.warnOfAsking(s.toolPattern)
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
	isEffect := m.isBool() || toolEffects[m.written()] != 0
	isList := toolFilterKeys["tools."+fold(m.key)] != 0
	return !isList && (!plainWord.MatchString(m.key) || isEffect && !geminiFlag.MatchString(m.key))
}

// isRuleList reports whether "permissions" is opencode's list of rules, and not Claude Code's object.
func (f *configFile) isRuleList(m member) bool {
	return m.isList() && !slices.ContainsFunc(f.items(m), func(rule member) bool { return !hasAny(rule, "action") || !hasAny(rule, "effect") })
}

// readOpencodeSwitches applies the file's switches, and then those of its default agent.
func (f *configFile) readOpencodeSwitches() {
	nested, _ := f.root.find("mcp")
	switches := slices.Concat(f.opencodeSwitches(f.root), f.opencodeSwitches(nested))
	chosen, _ := f.root.find("defaultagent")
	for _, key := range []string{"agent", "agents"} {
		agents, ok := f.root.find(key)
		if !ok || !agents.isObject() || hasAny(agents, "profiles", "toolpermissions") { // The last two are Zed's.
			continue
		}
		for _, agent := range f.members(agents) {
			own := f.opencodeSwitches(agent)
			if agent.key == cmp.Or(chosen.written(), "build") {
				for _, s := range own {
					s.overrides = true
					switches = append(switches, s)
				}
			} else if slices.ContainsFunc(own, func(s toolSwitch) bool { return s.effect == denyTool }) {
				f.warnf(agent, `the filters of the agent %s are not applied; to apply them, name it in "default_agent"`, quoteName(agent.key))
			}
		}
	}
	f.rules = append(f.rules, f.switchRules(switches)...)
}

func (f *configFile) opencodeSwitches(section member) (switches []toolSwitch) {
	add := func(name string, value member) {
		if opencodeTool.MatchString(name) {
			return
		}
		s := f.toolSwitch(name, value, qualifiedName)
		if s.effect == denyTool {
			s.reading = anyName
		}
		switches = append(switches, s)
	}
	if tools, ok := section.find("tools"); ok && tools.isObject() && !isServer(tools) {
		for _, m := range f.members(tools) {
			if isToolSwitch(m) {
				add(m.key, m)
			}
		}
	}
	switch permission, ok := section.find("permission"); {
	case !ok, isServer(permission):
	case permission.isObject():
		for _, m := range f.members(permission) {
			add(m.key, m)
		}
	default:
		add("*", permission)
	}
	if rules, ok := section.find("permissions"); ok && f.isRuleList(rules) {
		for _, rule := range f.items(rules) {
			action, _ := rule.find("action")
			effect, _ := rule.find("effect")
			add(f.literal(action), effect)
		}
	}
	return switches
}

// readZedSwitches applies the default profile and the tool permissions of Zed's agent, once called its assistant.
func (f *configFile) readZedSwitches() {
	for _, key := range []string{"agent", "assistant"} {
		agent, _ := f.root.find(key)
		if hasAny(agent, "profiles", "defaultprofile") {
			f.hasFilters = true
			f.rules = append(f.rules, f.switchRules(f.zedProfile(agent))...)
		}
		if permissions, ok := agent.find("toolpermissions"); ok {
			f.hasFilters = true
			f.rules = append(f.rules, f.switchRules(f.zedPermissions(permissions))...)
		}
	}
}

func (f *configFile) zedProfile(agent member) []toolSwitch {
	chosen, named := agent.find("defaultprofile")
	name := cmp.Or(chosen.written(), "write")
	var profile member
	for _, m := range f.membersAt(agent, "profiles") {
		if m.key == name {
			profile = m
		} else if !named {
			f.warnf(m, `the profile %s is not applied; to apply it, name it in "default_profile"`, quoteName(m.key))
		}
	}
	// Only the profile "write" starts with every server's tools.
	all := toolSwitch{toolPattern: toolPattern{text: "*"}, effect: denyTool}
	if enabled, ok := profile.find("enableallcontextservers"); ok && f.boolean(enabled) || !ok && name == "write" {
		all.effect = allowTool
	}
	switches := []toolSwitch{all}
	for _, server := range f.membersAt(profile, "contextservers") {
		for _, tool := range f.membersAt(server, "tools") {
			switches = append(switches, f.toolSwitch(fmt.Sprintf("mcp:%s:%s", server.key, tool.key), tool, qualifiedName))
		}
	}
	return switches
}

func (f *configFile) zedPermissions(permissions member) (switches []toolSwitch) {
	if all, ok := permissions.find("default"); ok {
		switches = append(switches, f.toolSwitch("*", all, anyName))
	}
	for _, tool := range f.membersAt(permissions, "tools") {
		if !strings.HasPrefix(tool.key, "mcp:") {
			continue
		}
		for _, setting := range f.members(tool) {
			if setting.key == "default" {
				switches = append(switches, f.toolSwitch(tool.key, setting, qualifiedName))
			} else {
				f.warnIfFilter(setting, true)
			}
		}
	}
	return switches
}

// membersAt lists the object under a folded key. The parent and the key may be absent, but not of another shape.
func (f *configFile) membersAt(parent member, key string) []member {
	if parent.kind() == 0 {
		return nil
	}
	for _, m := range f.members(parent) {
		if fold(m.key) == key {
			return f.members(m)
		}
	}
	return nil
}
