package codetool

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// elided stands for a value where there is no room even for its length.
	elided = `"…"`
	// maxOpened bounds how deep a long value is opened. Each level reads its text once more.
	maxOpened = 16
	// maxKey bounds a key that does not fit.
	maxKey = 200
	// minItem is the least that is worth showing of an item, if showing it means leaving others out.
	minItem = 160
)

// shorten fits valid, compact JSON into room bytes, and keeps it valid. room is at least len(elided).
func shorten(value string, room, depth int) string {
	if len(value) <= room {
		return value
	}
	var short string
	switch value[0] {
	case '[', '{':
		short = shortenMembers(value, room, depth)
	case '"':
		short = shortenString(value[1:len(value)-1], room, "character")
	default:
		short = shortenString(value, room, "digit") // as a string, so that it cannot pass for a smaller number
	}
	if len(short) > room {
		return elided
	}
	return short
}

// shortenString shows the start of a string's escaped content, and its length as JavaScript counts it.
func shortenString(escaped string, room int, unit string) string {
	length := 0
	for i := 0; i < len(escaped); {
		size, units := nextCharacter(escaped[i:])
		i, length = i+size, length+units
	}
	mark := "… [cut: " + plural(length, unit) + " in all]"
	end := 0
	for end < len(escaped) {
		size, _ := nextCharacter(escaped[end:])
		if end+size+len(mark)+len(`""`) > room {
			break
		}
		end += size
	}
	return `"` + escaped[:end] + mark + `"`
}

// nextCharacter measures the first character of a string's escaped content, in bytes and in UTF-16 code units.
func nextCharacter(escaped string) (size, units int) {
	switch {
	case escaped[0] != '\\':
		r, size := utf8.DecodeRuneInString(escaped)
		return size, utf16.RuneLen(r)
	case escaped[1] != 'u':
		return len(`\n`), 1
	case escaped[2]|0x20 == 'd' && strings.IndexByte("89abAB", escaped[3]) >= 0 && strings.HasPrefix(escaped[6:], `\u`):
		return len(`\ud83d\ude00`), 2
	}
	return len(`\u0000`), 1
}

// member is an item of an array, or a field of an object. A field's key has its quotes and its colon.
type member struct{ key, value string }

// cost is the room that the member and its comma need, if its value is given at most limit bytes.
func (m member) cost(limit int) int { return len(m.key) + min(len(m.value), limit) + len(",") }

// membersOf returns the first members of an array or object, as many as room bytes could hold, then the last, and their count.
func membersOf(container string, room int) (first []member, last member, count int) {
	for i := 1; i < len(container)-1; count++ {
		last = member{}
		if container[0] == '{' {
			end := endOfValue(container, i) + len(":")
			last.key, i = container[i:end], end
		}
		end := endOfValue(container, i)
		last.value, i = container[i:end], end+len(",")
		if count < room/2 {
			first = append(first, last)
		}
	}
	return first, last, count
}

// fitting counts the first members that fit in room, if each value is given at most limit bytes.
func fitting(members []member, room, limit int) int {
	for i, m := range members {
		if room -= m.cost(limit); room < 0 {
			return i
		}
	}
	return len(members)
}

// shortenMembers shares the room among the members of an array or object, and counts those that it leaves out.
func shortenMembers(container string, room, depth int) string {
	members, last, count := membersOf(container, room)
	room -= len("[]") - len(",")
	// An array shows a few items well. An object gives up its values before its keys, and the outermost does so to the end.
	worthwhile := max(room/8, minItem)
	isObject, least := container[0] == '{', worthwhile
	mark := func(shown int) member {
		if isObject {
			return member{elided + ":", fmt.Sprintf(`"[cut: %d of %s]"`, count-shown, plural(count, "key"))}
		}
		return member{"", fmt.Sprintf(`"… [cut: %d of %s]"`, count-shown, plural(count, "item"))}
	}
	if isObject {
		if least = markRoom; depth == 0 {
			least = len(elided)
		}
	}
	if isObject && fitting(members, room, least) < count {
		for i := range members {
			members[i].key = shortenKey(members[i].key)
		}
	}
	if depth >= maxOpened {
		members = nil
	}
	if fitting(members, room, least) == count {
		return container[:1] + strings.Join(shortenEach(members, room, depth), ",") + container[len(container)-1:]
	}

	room -= mark(0).cost(len(container) + markRoom)
	// A total or a cursor tends to come last.
	var tail []member
	if isObject && len(members) > 1 && last.cost(minItem) <= room/4 {
		tail = []member{last}
		members = members[:min(len(members), count-1)]
	}
	headRoom := room - len(tail)*last.cost(minItem)
	head := members[:fitting(members, headRoom, max(markRoom, min(worthwhile, headRoom/2)))]
	texts := shortenEach(append(head, tail...), room, depth)
	if len(texts) < count {
		cut := mark(len(texts))
		texts = slices.Insert(texts, len(head), cut.key+cut.value)
	}
	return container[:1] + strings.Join(texts, ",") + container[len(container)-1:]
}

func shortenKey(key string) string { return shorten(strings.TrimSuffix(key, ":"), maxKey, 0) + ":" }

// shortenEach writes members that fit in room once their values are shortened.
func shortenEach(members []member, room, depth int) []string {
	texts, sizes := make([]string, len(members)), make([]int, len(members))
	for i, m := range members {
		room -= m.cost(0)
		sizes[i] = len(m.value)
	}
	share(sizes, room, func(i, limit int) int {
		value := shorten(members[i].value, limit, depth+1)
		texts[i] = members[i].key + value
		return len(value)
	})
	return texts
}
