package encode

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/paddock/paddock/client/openapi/internal/document"
	"github.com/paddock/paddock/client/openapi/internal/spec"
	"github.com/paddock/paddock/internal/format"
)

// setBody writes the body. chosen is the media type that the call names, if any.
func (r *Request) setBody(body *spec.Body, text json.RawMessage, chosen string) (err error) {
	media := body.Media
	var v *document.Value
	if media.Kind != spec.JSON || body.Upload != nil {
		v = document.FromJSON(text)
	}
	for name, field := range v.Members() {
		if body.Upload != nil && body.Upload.Fields[name].File && field.Kind() != document.Null {
			media = body.Upload
		}
	}
	mediaType := media.Type
	switch {
	case media.Kind == spec.JSON:
		r.Body = text
	case media.Kind == spec.Text:
		r.Body = []byte(v.Text())
	case media.Kind == spec.Bytes:
		r.Body, err = decodeBytes(v)
	case v.Kind() != document.Object:
		err = errors.New("expected an object, with the form's fields by name")
	case media.Kind == spec.Form:
		r.Body, err = writeForm(media, v)
	default:
		r.Body, mediaType, err = writeMultipart(media, v)
	}
	if err != nil {
		return fmt.Errorf("input.%s: %w", spec.BodyKey, err)
	}
	if body.Types != nil {
		if mediaType, err = chooseType(body.Types, chosen, r.Body); err != nil {
			return fmt.Errorf("input.%s: %w", body.TypeKey, err)
		}
	}
	r.Header.Set("Content-Type", mediaType)
	return nil
}

// chooseType returns the media type that was chosen, or else the allowed one that the content shows, or else the first.
func chooseType(allowed []string, chosen string, content []byte) (string, error) {
	fits := func(mediaType string) bool {
		name, _, err := mime.ParseMediaType(mediaType)
		return err == nil && !strings.ContainsFunc(mediaType, unicode.IsControl) && slices.ContainsFunc(allowed, func(pattern string) bool {
			pattern, _, _ = strings.Cut(strings.ToLower(pattern), ";")
			matches, _ := path.Match(strings.TrimSpace(pattern), name)
			return matches
		})
	}
	candidates := []string{chosen}
	if chosen == "" {
		candidates = append([]string{http.DetectContentType(content)}, allowed...)
		if candidates[0] == "application/octet-stream" { // which says nothing
			candidates = append(candidates[1:], candidates[0])
		}
	}
	for _, candidate := range candidates {
		if candidate = strings.TrimSpace(candidate); fits(candidate) && !strings.Contains(candidate, "*") {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("expected a media type that fits %s", strings.Join(allowed, " or "))
}

func decodeBytes(v *document.Value) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(v.Text())
	if err != nil || v.Kind() != document.String {
		return nil, errors.New("expected a Uint8Array or base64; for text, pass new TextEncoder().encode(text)")
	}
	return data, nil
}

// itemsOf gives the values for which a field is repeated.
func itemsOf(v *document.Value, field spec.Field) []*document.Value {
	if v.Kind() == document.Array && spec.KindOf(field.Type) != spec.JSON {
		return v.Items()
	}
	return []*document.Value{v}
}

// fieldText is a value's text, or its JSON if the document says so.
func fieldText(v *document.Value, field spec.Field) string {
	if spec.KindOf(field.Type) == spec.JSON {
		return string(v.AppendJSON(nil))
	}
	return textOf(v)
}

func writeForm(media *spec.Media, form *document.Value) ([]byte, error) {
	var all []pair
	for name, v := range form.Members() {
		switch field := media.Fields[name]; {
		case v.Kind() == document.Null:
		case field.Style != nil:
			written, err := pairs(name, v, *field.Style, escapeFor(*field.Style))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			all = append(all, written...)
		default:
			for _, item := range itemsOf(v, field) {
				all = append(all, pair{name, escapeURL(fieldText(item, field))})
			}
		}
	}
	return []byte(joinPairs(all, "&")), nil
}

func writeMultipart(media *spec.Media, form *document.Value) (_ []byte, mediaType string, _ error) {
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	for name, v := range form.Members() {
		parts, err := partsOf(name, v, media.Fields[name])
		for _, p := range parts {
			err = cmp.Or(err, p.write(w))
		}
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", format.Clip(name, 80), err)
		}
	}
	err := w.Close()
	return body.Bytes(), w.FormDataContentType(), err
}

type part struct {
	name, filename, mediaType string
	content                   []byte
}

func partsOf(name string, v *document.Value, field spec.Field) (parts []part, _ error) {
	switch {
	case v.Kind() == document.Null:
		return nil, nil
	case field.Style != nil && !field.File:
		written, err := pairs(name, v, *field.Style, asItIs)
		for _, p := range written {
			parts = append(parts, part{name: p.name, content: []byte(p.value)})
		}
		return parts, err
	}
	for _, item := range itemsOf(v, field) {
		p := part{name: name}
		if field.File {
			var err error
			if p.content, err = decodeBytes(cmp.Or(item.Get("data"), item)); err != nil {
				return nil, err
			}
			p.filename, p.mediaType = cmp.Or(item.Get("filename").Text(), name), item.Get("contentType").Text()
		} else if p.content = []byte(fieldText(item, field)); item.Kind() >= document.Array {
			p.mediaType = "application/json"
		}
		if p.mediaType == "" && (field.File || field.Type != "") {
			p.mediaType, _ = chooseType(strings.Split(cmp.Or(field.Type, "*/*"), ","), "", p.content) // The server knows best what it takes.
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func (p part) write(w *multipart.Writer) error {
	if strings.ContainsFunc(p.name+p.filename+p.mediaType, unicode.IsControl) {
		return errors.New("a field's name, filename or contentType holds a control character")
	}
	disposition := multipart.FileContentDisposition(p.name, p.filename)
	header := textproto.MIMEHeader{"Content-Disposition": {strings.TrimSuffix(disposition, `; filename=""`)}}
	if p.mediaType != "" {
		header.Set("Content-Type", p.mediaType)
	}
	out, err := w.CreatePart(header)
	if err == nil {
		_, err = out.Write(p.content)
	}
	return err
}
