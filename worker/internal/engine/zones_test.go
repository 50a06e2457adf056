package engine_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/worker/internal/engine/zones"
)

// goZones reads the toolchain's own tzdata, since time.LoadLocation prefers the host's.
func goZones(t *testing.T) (all []*time.Location) {
	archive := must(zip.OpenReader(testkit.GoZones(t, zones.Version)))
	defer archive.Close()
	for _, file := range archive.File {
		if file.Name != "Factory" { // stands for an unknown zone
			all = append(all, must(time.LoadLocationFromTZData(file.Name, must(fs.ReadFile(archive, file.Name)))))
		}
	}
	return all
}

// instants lists both sides of each change until 2060, in which time every calendar has come round, and of some later ones.
func instants(zone *time.Location) []int64 {
	var list []int64
	for _, years := range [][2]int{{1600, 2060}, {2085, 2089}, {2399, 2401}} {
		for t := time.Date(years[0], 1, 1, 0, 0, 0, 0, zone); !t.IsZero() && t.Year() < years[1]; {
			list = append(list, t.Unix()-1, t.Unix())
			if _, end := t.ZoneBounds(); !end.IsZero() && !end.After(t) { // as happens on the last day of a leap year
				t = t.AddDate(0, 0, 1)
			} else {
				t = end
			}
		}
	}
	return list
}

func TestEveryZoneAgreesWithGo(t *testing.T) {
	iso := newIsolate(t)
	eval(iso, `function clocks(timeZone, instants) {
		const {format} = new Intl.DateTimeFormat("en-GB", {timeZone, day: "2-digit", hour: "2-digit", minute: "2-digit", second: "2-digit"});
		return instants.map(seconds => format(seconds * 1000)).join("\n");
	}`)
	for _, zone := range goZones(t) {
		list := instants(zone)
		clocks := strings.Split(eval(iso, fmt.Sprintf("clocks(%q, %s)", zone, must(json.Marshal(list)))).String(), "\n")
		for i, seconds := range list {
			if want := time.Unix(seconds, 0).In(zone); clocks[i] != want.Format("02, 15:04:05") {
				t.Errorf("%s shows %q at %v", zone, clocks[i], want)
				break
			}
		}
	}
}

func TestEveryPlaceIsASupportedValue(t *testing.T) {
	iso := newIsolate(t)
	supported := strings.Split(eval(iso, `Intl.supportedValuesOf("timeZone")`).String(), ",")
	for _, zone := range goZones(t) {
		id := eval(iso, fmt.Sprintf("new Intl.DateTimeFormat('en', {timeZone: %q}).resolvedOptions().timeZone", strings.ToLower(zone.String()))).String()
		if !slices.Contains(supported, id) && id != "UTC" && !strings.HasPrefix(id, "Etc/") {
			t.Errorf("%s resolves to %s, which is not listed; does zone.tab lack it?", zone, id)
		}
	}
}

func TestZonesHaveTheirNames(t *testing.T) {
	iso := newIsolate(t)
	eval(iso, `function names(timeZone) {
		const format = new Intl.DateTimeFormat("en", {timeZone, timeZoneName: "long"});
		const name = month => format.formatToParts(Date.UTC(2026, month, 15)).at(-1).value;
		return [format.resolvedOptions().timeZone, name(0), name(6)].join(", ");
	}`)
	for zone, want := range map[string]string{
		"America/Mexico_City":   "America/Mexico_City, Central Standard Time, Central Standard Time",
		"America/Chihuahua":     "America/Chihuahua, Central Standard Time, Central Standard Time",
		"America/Ciudad_Juarez": "America/Ciudad_Juarez, Mountain Standard Time, Mountain Daylight Time",
		"America/Coyhaique":     "America/Coyhaique, GMT-03:00, GMT-03:00",
		"Africa/Cairo":          "Africa/Cairo, Eastern European Standard Time, Eastern European Summer Time",
		"Europe/Dublin":         "Europe/Dublin, Greenwich Mean Time, Irish Standard Time",
		"Australia/Lord_Howe":   "Australia/Lord_Howe, Lord Howe Daylight Time, Lord Howe Standard Time",
		"Pacific/Honolulu":      "Pacific/Honolulu, Hawaii-Aleutian Standard Time, Hawaii-Aleutian Standard Time",
		"US/Eastern":            "America/New_York, Eastern Standard Time, Eastern Daylight Time",
		"PST":                   "America/Los_Angeles, Pacific Standard Time, Pacific Daylight Time",
		"IST":                   "Asia/Calcutta, India Standard Time, India Standard Time",
		"Etc/UTC":               "UTC, Coordinated Universal Time, Coordinated Universal Time",
	} {
		if got := eval(iso, fmt.Sprintf("names(%q)", zone)).String(); got != want {
			t.Errorf("%s gave %s, want %s", zone, got, want)
		}
	}
}
