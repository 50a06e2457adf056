package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strconv"
)

// A commit is one line of JSON, with a checksum of the text of its "commit". Nothing is ever
// cut from a journal: whoever finds an unfinished line at its end closes that with tornMark.

const tornMark = " !torn\n"

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	// Every later format must start its lines in this way too.
	formatPrefix = regexp.MustCompile(`^\{"format":(\d{1,9})\D`)
)

func lineStart(commit []byte) []byte {
	return fmt.Appendf(nil, `{"format":%d,"crc32c":"%08x","commit":`, Format, crc32.Checksum(commit, castagnoli))
}

var lineStartSize = len(lineStart(nil))

func appendLine(dst []byte, commit Commit) []byte {
	text := Marshal(commit)
	return append(append(append(dst, lineStart(text)...), text...), "}\n"...)
}

// tooNew is the format of a line that a later release wrote.
type tooNew int

func (format tooNew) Error() string { return "format " + strconv.Itoa(int(format)) }

func parseLine(line []byte) (commit Commit, err error) {
	text, closed := bytes.CutSuffix(line[min(lineStartSize, len(line)):], []byte("}\n"))
	if closed && bytes.HasPrefix(line, lineStart(text)) {
		err = json.Unmarshal(text, &commit)
		return commit, err
	}
	if match := formatPrefix.FindSubmatch(line); match != nil {
		if format, _ := strconv.Atoi(string(match[1])); format > Format {
			return commit, tooNew(format)
		}
	}
	return commit, errors.New("its checksum is wrong")
}

// parse reads the commits that follow the one numbered after. rest is a torn end, or a commit that is still being written.
func parse(data []byte, after int) (commits []Commit, rest []byte, err error) {
	var damage error
	rest = data
	for line := range bytes.Lines(data) {
		data = data[len(line):]
		if bytes.HasSuffix(line, []byte(tornMark)) {
			rest, damage = data, nil
			continue
		}
		commit, err := parseLine(line)
		switch expected := after + len(commits) + 1; {
		case errors.As(err, new(tooNew)):
			return nil, nil, err
		case err != nil:
			damage = fmt.Errorf("commit %d cannot be read: %w", expected, err)
		case damage != nil:
			return nil, nil, damage
		case commit.Number != expected:
			return nil, nil, fmt.Errorf("commit %d stands where commit %d should", commit.Number, expected)
		default:
			commits, rest = append(commits, commit), data
		}
	}
	// An unfinished write leaves part of one line. After a power cut, pages of it may be zeros.
	if end := bytes.IndexByte(rest, '\n'); end >= 0 && (end < len(rest)-1 || !bytes.Contains(rest, []byte{0})) {
		return nil, nil, damage
	}
	return commits, rest, nil
}
