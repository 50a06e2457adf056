package document

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/textfile"
)

// MaxSize and maxFiles bound a document together with the files that it refers to.
const (
	MaxSize  = 64 << 20
	maxFiles = 10_000
)

// Refusal is an error that costs the whole document, and not only what holds the reference.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// Set is a document, and the files that its references have led to.
type Set struct {
	// Root is the document.
	Root *Value
	// Refused is the first [Refusal] that a reference has met.
	Refused error

	location *url.URL
	open     func(*url.URL) (io.ReadCloser, error)
	files    map[string]file
	size     int
}

type file struct {
	root *Value
	err  error
}

// Load reads the document at a location. open is asked only for locations with the same scheme and host.
func Load(location *url.URL, open func(*url.URL) (io.ReadCloser, error)) (_ *Set, err error) {
	s := &Set{location: location, open: open, files: map[string]file{}}
	s.Root, err = s.load(location)
	return s, err
}

func (s *Set) load(location *url.URL) (*Value, error) {
	f, known := s.files[location.String()]
	if !known {
		f.root, f.err = s.read(location)
		s.files[location.String()] = f
	}
	return f.root, f.err
}

func (s *Set) read(location *url.URL) (*Value, error) {
	switch {
	case location.Scheme != s.location.Scheme || location.Host != s.location.Host:
		return nil, &Refusal{"it is on another host, which Paddock does not ask; save that file beside the document, and refer to it by its name"}
	case len(s.files) == maxFiles:
		return nil, &Refusal{fmt.Sprintf("the document has over %d files; bundle it into one", maxFiles)}
	}
	stream, err := s.open(location)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, int64(MaxSize-s.size+1)))
	if err != nil {
		return nil, err
	}
	if s.size += len(data); s.size > MaxSize {
		return nil, &Refusal{fmt.Sprintf("the document is over the limit of %d MiB; keep only the operations that you need", MaxSize>>20)}
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	return parse([]byte(text), location)
}

// Target returns what an object's $ref names, which may be another reference, and the name of that. Without a $ref it returns nil.
func (s *Set) Target(v *Value) (target *Value, name string, err error) {
	if v.Get("$ref").Kind() != String {
		return nil, "", nil
	}
	ref := v.Get("$ref").Text()
	if target, name, err = s.find(v.base, ref); err != nil {
		ref, _, _ = strings.Cut(ref, "?") // A query may hold a key.
		err = fmt.Errorf("the reference %q: %w", format.Clip(ref, 200), err)
	}
	if _, refused := errors.AsType[*Refusal](err); refused {
		s.Refused = cmp.Or(s.Refused, err)
	}
	return target, name, err
}

func (s *Set) find(base *url.URL, ref string) (v *Value, name string, err error) {
	name, pointer, _ := strings.Cut(ref, "#")
	if name != "" {
		if base, err = base.Parse(name); err != nil {
			return nil, "", errors.New("it is no URL")
		}
		name, _, _ = strings.Cut(base.Path[strings.LastIndex(base.Path, "/")+1:], ".")
	}
	if v, err = s.load(base); err != nil || pointer == "" {
		return v, name, err
	}
	for step := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		if unescaped, err := url.PathUnescape(step); err == nil {
			step = unescaped
		}
		name = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(v.Items()) {
			v = v.items[i]
		} else if v = v.Get(name); v == nil {
			return nil, "", errors.New("it names nothing")
		}
	}
	return v, name, nil
}

// maxChain bounds references that lead to references.
const maxChain = 64

// Resolve follows references until it reaches a value that is none.
func (s *Set) Resolve(v *Value) (*Value, error) {
	for range maxChain {
		target, _, err := s.Target(v)
		if err != nil {
			return nil, err
		}
		if target == nil {
			return v, nil
		}
		v = target
	}
	return nil, fmt.Errorf("the reference %q leads back to itself", format.Clip(v.Get("$ref").Text(), 200))
}
