package openapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/paddock/paddock/client/openapi/internal/document"
)

// fetchTimeout bounds the download of one of a document's files.
const fetchTimeout = time.Minute

// source is where a document comes from.
type source struct {
	// name is for errors, and holds no credential. url is nil for a file.
	name  string
	url   *url.URL
	files *document.Set
}

func (l *loader) openSource(ctx context.Context) (s source, err error) {
	s.name = l.Document
	if l.FS == nil && strings.Contains(l.Document, "://") {
		if s.url, err = parseURL(l.Document); err != nil {
			return source{name: "the document's URL"}, err
		}
		s.name = origin(s.url) + s.url.EscapedPath()
		s.files, err = document.Load(s.url, func(u *url.URL) (io.ReadCloser, error) { return l.api.download(ctx, u) })
		return s, err
	}
	// Each path starts with a folder that does not exist, so that a reference which leaves the real one shows.
	const top = "/document/"
	main := filepath.Base(l.Document)
	if l.FS != nil {
		main = path.Clean(l.Document)
	}
	s.files, err = document.Load(&url.URL{Scheme: "file", Path: top + main}, func(u *url.URL) (file io.ReadCloser, err error) {
		switch name, inside := strings.CutPrefix(u.Path, top); {
		case !inside || !fs.ValidPath(name):
			err = errOutside
		case l.FS != nil:
			file, err = l.FS.Open(name)
		case name == main: // The caller chose it, so it may be a link or a pipe.
			file, err = os.Open(l.Document)
		default:
			file, err = openInside(filepath.Dir(l.Document), name)
		}
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		return file, err
	})
	return s, err
}

var errOutside = &document.Refusal{Reason: "it is outside the document's folder; move that file beside the document, or the document up"}

// openInside opens a regular file, unless a link leads out of the folder.
func openInside(folder, name string) (*os.File, error) {
	folder, err := filepath.Abs(folder)
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err == nil {
		name, err = filepath.EvalSymlinks(filepath.Join(folder, name))
	}
	if err != nil {
		return nil, err
	}
	if below, err := filepath.Rel(folder, name); err != nil || !filepath.IsLocal(below) {
		return nil, errOutside
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return os.Open(name)
}

// download sends the credentials only if the document is at the origin that was configured for them.
func (a *api) download(ctx context.Context, u *url.URL) (io.ReadCloser, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("it did not arrive within %v", fetchTimeout))
	address := *u
	request := (&http.Request{Method: http.MethodGet, URL: &address, Header: http.Header{"Accept": {"application/json, application/yaml, */*"}}}).WithContext(ctx)
	credentials := a.credentials(ctx)
	if a.url != nil && origin(u) == a.origin {
		credentials.addTo(request)
	}
	response, err := a.do(request, credentials)
	switch {
	case err != nil:
		err = errors.New(credentials.hideInError(err.Error()))
	case response.StatusCode == http.StatusOK:
		return cancelOnClose{response.Body, cancel}, nil
	default:
		response.Body.Close()
		err = fmt.Errorf("it answered %s", statusOf(response))
		if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
			err = fmt.Errorf("%w; headers are sent for a document only if URL (--openapi-url) names its origin", err)
		}
	}
	cancel()
	return nil, err
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
