package codetool

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/format"
)

// detach takes the files out of valid, compact JSON, and gives them to the attacher. It reads the text once.
func detach(value string, to *attacher) string {
	d := detacher{text: value, to: to}
	d.walk(0, "")
	slices.SortFunc(d.edits, func(a, b edit) int { return a.start - b.start })
	var rest strings.Builder
	copied := 0
	for _, e := range d.edits {
		quoted, _ := format.JSON(e.text) // A string always encodes.
		rest.WriteString(value[copied:e.start])
		rest.Write(quoted)
		copied = e.end
	}
	return rest.String() + value[copied:]
}

type detacher struct {
	text  string
	to    *attacher
	edits []edit
}

// span is the place of a JSON string in the text. The zero span is a string that is not there.
type span struct{ start, end int }

type edit struct {
	span
	text string
}

// block has the fields of an MCP content block or resource.
type block struct{ kind, mimeType, uri, name, text, data, blob span }

func (b *block) field(key string) *span {
	switch key {
	case `"type"`:
		return &b.kind
	case `"mimeType"`:
		return &b.mimeType
	case `"uri"`:
		return &b.uri
	case `"name"`:
		return &b.name
	case `"text"`:
		return &b.text
	case `"data"`:
		return &b.data
	case `"blob"`:
		return &b.blob
	}
	return nil
}

// walk visits the value that starts at i, under a key, and returns its end.
func (d *detacher) walk(i int, under string) int {
	opener := d.text[i]
	if opener != '[' && opener != '{' {
		end := endOfValue(d.text, i)
		if opener == '"' {
			d.search(span{i, end})
		}
		return end
	}
	var b block
	for i++; d.text[i] != ']' && d.text[i] != '}'; {
		key := ""
		if opener == '{' {
			end := endOfValue(d.text, i)
			key, i = d.text[i:end], end+len(":")
		}
		// What these fields mean is known only at the object's end.
		if field := b.field(key); field != nil && d.text[i] == '"' {
			d.search(*field) // a key may be repeated
			*field = span{i, endOfValue(d.text, i)}
			i = field.end
		} else {
			i = d.walk(i, key)
		}
		if d.text[i] == ',' {
			i++
		}
	}
	if b != (block{}) {
		d.attachBlock(&b, under)
		for _, field := range [...]span{b.kind, b.mimeType, b.uri, b.name, b.text, b.data, b.blob} {
			d.search(field)
		}
	}
	return i + 1
}

// attachBlock attaches what an object holds, if it is an MCP block.
func (d *detacher) attachBlock(b *block, under string) {
	kind, mimeType, uri := d.read(b.kind), plainType(d.read(b.mimeType)), d.read(b.uri)
	switch {
	case (kind == "image" || kind == "audio") && strings.HasPrefix(mimeType, kind+"/"):
		d.attachField(&b.data, Attachment{MIMEType: mimeType})
	case uri == "" || len(uri) > maxURI:
	case b.blob != span{}:
		d.attachField(&b.blob, Attachment{MIMEType: cmp.Or(mimeType, unknownType), URI: strings.Clone(uri)})
	case kind == "resource_link":
		d.to.attachReadable(Attachment{MIMEType: mimeType, URI: strings.Clone(uri), Name: strings.Clone(format.Clip(d.read(b.name), maxURI))})
	case under == `"resource"` && b.text != span{}:
		d.to.attachReadable(Attachment{MIMEType: mimeType, URI: strings.Clone(uri), Data: []byte(d.read(b.text)), Text: true})
	}
}

// attachField attaches the base64 in a field, and then clears the field so that it is not searched.
func (d *detacher) attachField(field *span, file Attachment) {
	if file.Data = decodeBase64(d.read(*field)); len(file.Data) > 0 {
		d.edits = append(d.edits, edit{*field, d.to.attachFile(file)})
		*field = span{}
	}
}

// search attaches the files in a string that no block explains.
func (d *detacher) search(s span) {
	if s.end-s.start < minWhole {
		return
	}
	text := d.read(s)
	if rest := replaceFiles(text, d.to.attachFile); rest != text {
		d.edits = append(d.edits, edit{s, rest})
	}
}

func (d *detacher) read(s span) string {
	if s == (span{}) {
		return ""
	}
	return unquote(d.text[s.start:s.end])
}
