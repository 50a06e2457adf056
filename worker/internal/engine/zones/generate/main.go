// Command generate writes zoneinfo64.res, ICU's time zone rules, from the tzdata of the Go toolchain.
package main

import (
	"archive/zip"
	"cmp"
	_ "embed"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// zoneTab is tzdata's list of each zone's country, which Go leaves out.
//
//go:embed zone.tab
var zoneTab string

// aliases are identifiers that ICU has always taken, although tzdata lacks them.
var aliases = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Maputo",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Nairobi",
	"ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", //nolint:misspell // ECT is a zone
	"MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal",
	"VST": "Asia/Ho_Chi_Minh", "Canada/East-Saskatchewan": "America/Regina", "US/Pacific-New": "America/Los_Angeles",

	"SystemV/AST4": "Etc/GMT+4", "SystemV/EST5": "Etc/GMT+5", "SystemV/CST6": "Etc/GMT+6", "SystemV/MST7": "Etc/GMT+7",
	"SystemV/PST8": "Etc/GMT+8", "SystemV/YST9": "Etc/GMT+9", "SystemV/HST10": "Etc/GMT+10",
	"SystemV/AST4ADT": "America/Halifax", "SystemV/EST5EDT": "America/New_York", "SystemV/CST6CDT": "America/Chicago",
	"SystemV/MST7MDT": "America/Denver", "SystemV/PST8PDT": "America/Los_Angeles", "SystemV/YST9YDT": "America/Anchorage",
}

func main() { must(0, os.WriteFile("zoneinfo64.res", compile(readZones()), 0o644)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readZones returns the TZif file of each zone and link.
func readZones() map[string]string {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	archive := must(zip.OpenReader(filepath.Join(root, "lib", "time", "zoneinfo.zip")))
	defer archive.Close()
	files := map[string]string{}
	for _, file := range archive.File {
		files[file.Name] = string(must(fs.ReadFile(archive, file.Name)))
	}
	return files
}

func compile(files map[string]string) []byte {
	names := slices.AppendSeq(slices.Collect(maps.Keys(files)), maps.Keys(aliases))
	slices.Sort(names)
	countries := readCountries(files)

	b := newBundle()
	var ids, zones, regions []resource
	rules, written := map[string]resource{}, map[string]resource{}
	for _, name := range names {
		ids, regions = append(ids, b.string(name)), append(regions, b.string(countries[name]))
		if target, ok := aliases[name]; ok {
			zones = append(zones, integer(slices.Index(names, target)))
			continue
		}
		file := files[name]
		if _, ok := written[file]; !ok {
			written[file] = b.zone(file, rules)
		}
		zones = append(zones, written[file])
	}
	return b.file(b.table(map[string]resource{
		"Names": b.array(ids), "Zones": b.array(zones), "Regions": b.array(regions), "Rules": b.table(rules),
	}))
}

// readCountries gives a link its zone's country, since ICU knows Asia/Kolkata as Asia/Calcutta.
// Intl.supportedValuesOf lists only zones that have one.
func readCountries(files map[string]string) map[string]string {
	listed, byFile := map[string]string{}, map[string]string{}
	for line := range strings.Lines(zoneTab) {
		if fields := strings.Fields(line); line[0] != '#' {
			listed[fields[2]], byFile[files[fields[2]]] = fields[0], fields[0]
		}
	}
	const world = "001"
	countries := map[string]string{}
	for name, file := range files {
		countries[name] = cmp.Or(listed[name], byFile[file], world)
	}
	for name, target := range aliases {
		countries[name] = countries[target]
	}
	return countries
}
