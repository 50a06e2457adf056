package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	hour = 60 * 60
	day  = 24 * hour
)

// A period is a stretch of time with one offset.
type period struct {
	start  int64
	offset int32
	dst    bool
}

// zone adds the table that ICU's OlsonTimeZone reads, and to rules the rule for the years after it.
func (b *bundle) zone(file string, rules map[string]resource) resource {
	finalYear := lastTransition(file).Year() + 1
	table := map[string]resource{}
	lines := strings.Split(file, "\n")
	if rule := lines[len(lines)-2]; strings.Contains(rule, ",") {
		standard, fields := parseRule(rule)
		if _, ok := rules[rule]; !ok {
			rules[rule] = b.vector(fields)
		}
		table["finalRule"], table["finalRaw"], table["finalYear"] = b.string(rule), integer(int(standard)), integer(finalYear)
	}

	var types [][2]int32 // a standard offset, and what daylight time adds
	var typeMap []byte
	starts := map[string][]int32{}
	for i, p := range periods(file, finalYear) {
		offsets := [2]int32{p.offset, 0}
		if p.dst { // TZif does not say how much is saved, and only the sum shows
			offsets = [2]int32{p.offset - hour, hour}
		}
		if !slices.Contains(types, offsets) {
			types = append(types, offsets)
		}
		switch {
		case i == 0:
			continue
		case p.start < math.MinInt32:
			starts["transPre32"] = append(starts["transPre32"], int32(p.start>>32), int32(p.start))
		case p.start > math.MaxInt32:
			starts["transPost32"] = append(starts["transPost32"], int32(p.start>>32), int32(p.start))
		default:
			starts["trans"] = append(starts["trans"], int32(p.start))
		}
		typeMap = append(typeMap, byte(slices.Index(types, offsets)))
	}
	for _, key := range []string{"transPre32", "trans", "transPost32"} {
		if len(starts[key]) > 0 {
			table[key] = b.vector(starts[key])
		}
	}
	var offsets []int32
	for _, pair := range types {
		offsets = append(offsets, pair[:]...)
	}
	table["typeOffsets"], table["typeMap"] = b.vector(offsets), b.bytes(typeMap)
	return b.table(table)
}

// lastTransition returns the last one that a TZif file lists (RFC 8536). Its rule gives those after.
func lastTransition(file string) time.Time {
	data := []byte(file[strings.LastIndex(file, "TZif"):])
	count := binary.BigEndian.Uint32(data[32:])
	if count == 0 {
		return time.Unix(0, 0).UTC()
	}
	return time.Unix(int64(binary.BigEndian.Uint64(data[44+8*(count-1):])), 0).UTC()
}

// periods lists those that start before a year.
func periods(file string, year int) []period {
	var list []period
	t := time.Date(1000, 1, 1, 0, 0, 0, 0, must(time.LoadLocationFromTZData("", []byte(file))))
	for t.UTC().Year() < year {
		_, offset := t.Zone()
		if n := len(list); n == 0 || list[n-1].offset != int32(offset) || list[n-1].dst != t.IsDST() {
			list = append(list, period{t.Unix(), int32(offset), t.IsDST()})
		}
		_, end := t.ZoneBounds()
		if !end.After(t) { // for ever, or on the last day of a leap year
			break
		}
		t = end
	}

	// In tzdata, Ireland saves a negative hour in winter. ICU's names expect a positive one in summer.
	written := slices.Clone(list)
	for i := 1; i < len(list); i++ {
		before, p := written[i-1], written[i]
		if p.dst && !before.dst && p.offset < before.offset && (i+1 == len(list) || written[i+1].offset == before.offset) {
			list[i].dst = false
			list[i-1].dst = i > 1 && written[i-2].dst && written[i-2].offset == p.offset
		}
	}
	return list
}

var posixRule = regexp.MustCompile(`^(?:<.*?>|[A-Z]+)([-\d:]+)(?:<.*?>|[A-Z]+)([-\d:]*),(.*),(.*)$`)

// parseRule turns a rule such as CET-1CEST,M3.5.0,M10.5.0/3 into the arguments of ICU's SimpleTimeZone.
func parseRule(rule string) (standard int32, fields []int32) {
	parts := posixRule.FindStringSubmatch(rule)
	standard, saved := -seconds(parts[1]), int32(hour)
	if parts[2] != "" {
		saved = -seconds(parts[2]) - standard
	}
	start, end := parseDate(parts[3]), parseDate(parts[4])
	if saved < 0 {
		standard, saved, start, end = standard+saved, -saved, end, start
	}
	return standard, slices.Concat(start, end, []int32{saved})
}

// parseDate restates a date such as M3.5.0/3 as the first such weekday from a day of the month on.
func parseDate(date string) []int32 {
	var month, week, weekday int32
	must(fmt.Sscanf(date, "M%d.%d.%d", &month, &week, &weekday))
	from, clock := 7*week-6, int32(2*hour)
	if week == 5 {
		from = int32(time.Date(2001, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()) - 6
	}
	if _, written, ok := strings.Cut(date, "/"); ok {
		clock = seconds(written)
	}
	// ICU takes only times from 00:00 to 24:00.
	for ; clock < 0; clock += day {
		from, weekday = from-1, weekday+6
	}
	for ; clock > day; clock -= day {
		from, weekday = from+1, weekday+1
	}
	const wallClock = 0
	return []int32{month - 1, from, -(weekday%7 + 1), clock, wallClock}
}

// seconds reads hours, with or without minutes.
func seconds(clock string) int32 {
	hours, minutes, _ := strings.Cut(clock, ":")
	return int32(must(time.ParseDuration(hours + "h0" + minutes + "m")).Seconds())
}
