// Package zones holds the time zone data that replaces what each engine's ICU was built with.
//
// zoneinfo64.res has the rules. It is generated from the tzdata of the Go toolchain: to update it, run
// go generate and set [Version]. The other files are ICU's own, unchanged, under LICENSE.unicode:
//
//   - timezoneTypes.res, from ICU 78, says which of a zone's identifiers is the canonical one.
//   - metaZones.res, from ICU 75, says when a zone goes by a name such as Central Time.
//     ICU 78's would cost Honolulu its name, which it files under a key that the engines lack.
//
// A zone that is newer than these two works, and its name is its offset.
package zones

import (
	"embed"
	"encoding/binary"
	"fmt"
)

//go:generate go run ./generate

// Version is that of the tzdata in zoneinfo64.res.
const Version = "2025c"

//go:embed *.res
var files embed.FS

// Archive returns the files as a package of common data for that major version of ICU.
func Archive(version int) []byte {
	entries, _ := files.ReadDir(".") // sorted, as ICU's search needs
	const nameSize = 32
	namesAt := 4 + 8*len(entries)
	body := make([]byte, (namesAt+nameSize*len(entries)+15)&^15)
	binary.LittleEndian.PutUint32(body, uint32(len(entries)))
	for i, entry := range entries {
		nameAt := namesAt + nameSize*i
		copy(body[nameAt:], fmt.Sprintf("icudt%dl/%s", version, entry.Name()))
		binary.LittleEndian.PutUint32(body[4+8*i:], uint32(nameAt))
		binary.LittleEndian.PutUint32(body[8+8*i:], uint32(len(body)))
		data, _ := files.ReadFile(entry.Name())
		body = append(body, data...)
		body = append(body, make([]byte, -len(body)&15)...)
	}
	return append(Header("CmnD"), body...)
}

// Header starts a file of ICU's in version 1.0 of a format, little-endian and with keys in ASCII.
func Header(format string) []byte {
	const size = 32
	header := make([]byte, size)
	copy(header, []byte{size, 0, 0xda, 0x27, 20, 0, 0, 0, 0, 0, 2, 0})
	copy(header[12:], format+"\x01")
	return header
}
