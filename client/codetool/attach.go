package codetool

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/format"
)

const (
	// maxAttachments bounds the files of one outcome, and apart from them its links and text resources.
	maxAttachments = 16
	// maxAttached bounds the bytes of all the files.
	maxAttached = 16 << 20
	// maxURI bounds a resource's URI, and its name.
	maxURI = 2 << 10
)

// attacher collects an outcome's attachments, within their bounds.
type attacher struct {
	// disabled is for a caller that takes only text.
	disabled bool
	// textLeft is how much more text resources may hold. A model reads them, so they have a budget as the outcome's text has.
	textLeft int

	attachments      []Attachment
	files, fileBytes int
	// leftOut counts the files that went over a bound, and unattached the links and text resources.
	leftOut, unattached int
}

// attachFile returns the text that stands for a file in the value.
func (a *attacher) attachFile(file Attachment) string {
	// An MCP result often has the same file in its content and in its structured content.
	number := 1 + slices.IndexFunc(a.attachments, func(other Attachment) bool {
		return !other.Text && (file.URI == "" || file.URI == other.URI) && bytes.Equal(file.Data, other.Data)
	})
	if number == 0 {
		if a.disabled || a.files == maxAttachments || a.fileBytes+len(file.Data) > maxAttached {
			a.leftOut++
			return leaveOut(file)
		}
		a.attachments = append(a.attachments, file)
		a.files++
		a.fileBytes += len(file.Data)
		number = len(a.attachments)
	}
	return fmt.Sprintf("(attachment %d)", number)
}

// attachReadable attaches a link or a text resource. Either stays in the value too, where a model can read it.
func (a *attacher) attachReadable(resource Attachment) {
	switch {
	case a.disabled:
	case len(a.attachments)-a.files == maxAttachments || len(resource.Data) > a.textLeft:
		a.unattached++
	default:
		a.attachments = append(a.attachments, resource)
		a.textLeft -= len(resource.Data)
	}
}

func leaveOut(file Attachment) string {
	return fmt.Sprintf("(left out: %s, %s)", file.MIMEType, plural(len(file.Data), "byte"))
}

// describe lists the attachments, after saying what is not among them.
func (a *attacher) describe() string {
	var lines []string
	if a.disabled && a.leftOut > 0 {
		lines = append(lines, "Left out: "+plural(a.leftOut, "file")+", since only text can be shown here.")
	} else if a.leftOut > 0 {
		lines = append(lines, fmt.Sprintf("Left out: %s, since one result can attach %d, of %s in all.", plural(a.leftOut, "file"), maxAttachments, format.Size(maxAttached)))
	}
	if a.unattached > 0 {
		lines = append(lines, "Only in the result, being too many or too long to attach: "+plural(a.unattached, "resource")+".")
	}
	if len(a.attachments) > 0 {
		lines = append(lines, "Attachments:")
	}
	for i, attachment := range a.attachments {
		what := "a link"
		if attachment.Data != nil {
			what = cmp.Or(attachment.MIMEType, "text") + ", " + plural(len(attachment.Data), "byte")
		}
		if attachment.URI != "" {
			what += ", " + printable(format.Clip(attachment.URI, maxCallText))
		}
		lines = append(lines, fmt.Sprintf("  %d: %s", i+1, what))
	}
	return strings.Join(lines, "\n")
}
