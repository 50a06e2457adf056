package codetool_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/codetool"
)

var encode = base64.StdEncoding.EncodeToString

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func picture(t *testing.T, side int) []byte {
	var file bytes.Buffer
	if err := png.Encode(&file, &image.Gray{Pix: noise(side * side), Stride: side, Rect: image.Rect(0, 0, side, side)}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestAttachments(t *testing.T) {
	type attached = []codetool.Attachment
	small, large, csv := picture(t, 1), picture(t, 100), bytes.Repeat([]byte("a,b\n"), 1000)
	isLarge := attached{{MIMEType: "image/png", Data: large}}
	for name, c := range map[string]struct {
		value, shown string // shown is empty if the value stays as it is
		want         attached
	}{
		"image and audio": {`[{"data":"UE5H","type":"image","mimeType":"image/png"},{"type":"audio","mimeType":"audio/L16; rate=8000","data":"V0FW"}]`,
			`[{"data":"(attachment 1)","type":"image","mimeType":"image/png"},{"type":"audio","mimeType":"audio/L16; rate=8000","data":"(attachment 2)"}]`,
			attached{{MIMEType: "image/png", Data: []byte("PNG")}, {MIMEType: "audio/l16", Data: []byte("WAV")}}},
		"a blob": {`{"type":"resource","resource":{"uri":"file:///a","blob":"AAE="}}`, `{"type":"resource","resource":{"uri":"file:///a","blob":"(attachment 1)"}}`,
			attached{{MIMEType: "application/octet-stream", Data: []byte{0, 1}, URI: "file:///a"}}},
		"a text resource": {`{"type":"resource","resource":{"uri":"file:///a","mimeType":"text/csv","text":"a\nb"}}`, "",
			attached{{MIMEType: "text/csv", Data: []byte("a\nb"), URI: "file:///a", Text: true}}},
		"a link":           {`{"type":"resource_link","uri":"file:///a","name":"A"}`, "", attached{{URI: "file:///a", Name: "A"}}},
		"a data URL":       {`"![a](data:image/png;base64,` + encode(large) + `) \"b\""`, `"![a]((attachment 1)) \"b\""`, isLarge},
		"a bare image":     {`{"data":"` + encode(small) + `"}`, `{"data":"(attachment 1)"}`, attached{{MIMEType: "image/png", Data: small}}},
		"wrapped lines":    {`"` + regexp.MustCompile(`.{76}`).ReplaceAllString(encode(large), `$0\r\n`) + `"`, `"(attachment 1)"`, isLarge},
		"base64url":        {`"` + base64.RawURLEncoding.EncodeToString(large) + `"`, `"(attachment 1)"`, isLarge},
		"one file twice":   {`["` + encode(large) + `","` + encode(large) + `"]`, `["(attachment 1)","(attachment 1)"]`, isLarge},
		"unknown bytes":    {`"` + encode(noise(5000)) + `"`, `"(attachment 1)"`, attached{{MIMEType: "application/octet-stream", Data: noise(5000)}}},
		"encoded text":     {`"` + encode(csv) + `"`, `"(attachment 1)"`, attached{{MIMEType: "text/plain", Data: csv}}},
		"a preview":        {`"` + encode(large)[:100] + `"`, "", nil},
		"keys and cursors": {`["` + encode(noise(512)) + `","H4sIAAAAAAAAA6tWKkgsyVCyMqwFAA==","data:text/plain,hello there"]`, "", nil},
		"letters and hex":  {fmt.Sprintf(`["%s","%x"]`, strings.Repeat("x", 5000), noise(2500)), "", nil},
		"false blocks": {`[{"type":"image","mimeType":"text/html","data":"UE5H"},{"type":"image","mimeType":"image/png\nResult: 1","data":"UE5H"},` +
			`{"type":"image","mimeType":"image/png","data":"!"},{"uri":"at://post","text":"hello"}]`, "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			got := show(t, c.value, codetool.DefaultMaxOutput)
			if c.shown == "" {
				c.shown = c.value
			}
			if string(got.Value()) != c.shown || !reflect.DeepEqual(got.Attachments(), c.want) || strings.Contains(got.Text, "\n  1: ") != (c.want != nil) {
				t.Errorf("got %.100v and:\n%.500s", got.Attachments(), got.Text)
			}
		})
	}
}

func TestAttachmentsAreBounded(t *testing.T) {
	blob := func(size int) string { return `{"uri":"a:b","blob":"` + encode(make([]byte, size)) + `"}` }
	for name, c := range map[string]struct {
		value string
		count int
		says  []string
	}{
		"files": {list(20, `"data:image/png;base64,%04d"`), 16, []string{`"(attachment 16)","(left out: image/png, 3 bytes)"`, "Left out: 4 files"}},
		"bytes": {blob(16<<20) + "," + blob(1), 1, []string{"(left out: application/octet-stream, 1 byte)", "Left out: 1 file", "16 MiB"}},
		"links": {list(20, `{"type":"resource_link","uri":"a:%d"}`) + "," + blob(1), 17, []string{"a:19", "(attachment 17)", "to attach: 4 resources"}},
		"text":  {`{"resource":{"uri":"a:b","text":"` + strings.Repeat("a ", 4000) + `"}}`, 0, []string{"8000 characters", "to attach: 1 resource"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := show(t, "["+c.value+"]", 4096)
			if wantInOrder(t, got.Text, c.says...); len(got.Attachments()) != c.count {
				t.Errorf("%d are attached, want %d", len(got.Attachments()), c.count)
			}
		})
	}
}

func TestFilesThatCannotBeAttachedAreNamed(t *testing.T) {
	file := encode(picture(t, 100))
	logged := show(t, "1", 4096, client.Log{Text: "{ data: '" + file[:5001] + "…"})
	wantInOrder(t, logged.Text, "{ data: '(left out: image/png, 3750 bytes)…", "only if it is returned")
	if logged.Attachments() != nil {
		t.Error("a part of an image is attached")
	}
	text := codetool.Render(client.Request{}, &client.Result{Value: []byte(`"` + file + `"`)}, nil, 4096)
	wantInOrder(t, text, `Result: "(left out: image/png, `, "Left out: 1 file, since only text")
}
