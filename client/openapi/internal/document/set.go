package document

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/textfile"
)

const (
	// maxSize and maxFiles bound a document together with the files that it refers to.
	maxSize  = 64 << 20
	maxFiles = 10_000
	// maxDepth leaves room within what encoding/json reads.
	maxDepth = 1000
	// What references and aliases repeat may come to maxSize, and this much more for each byte of the files.
	repeatsPerByte = 32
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
	targets  map[*Value]target
	// size is that of the files, and spent is what [Set.Spend] has counted.
	size, spent int
}

type target struct {
	value *Value
	name  string
	err   error
}

// Spend counts work on a part that may be used many times, with which a small document could take any time and memory.
// It reports false once the document is refused.
func (s *Set) Spend(size int) bool {
	if s.spent += size; s.Refused == nil && s.spent > maxSize+repeatsPerByte*s.size {
		s.Refused = &Refusal{"its references, aliases or names repeat too much; keep only the operations that you need"}
	}
	return s.Refused == nil
}

type file struct {
	root *Value
	err  error
}

// Load reads the document at a location. open is asked only for locations with the same scheme and host.
func Load(location *url.URL, open func(*url.URL) (io.ReadCloser, error)) (_ *Set, err error) {
	s := &Set{location: location, open: open, files: map[string]file{}, targets: map[*Value]target{}}
	s.Root, err = s.load(location)
	return s, err
}

func (s *Set) load(location *url.URL) (*Value, error) {
	key := location.String()
	s.Spend(len(key))
	f, known := s.files[key]
	if !known {
		f.root, f.err = s.read(location)
		s.files[key] = f
	}
	return f.root, f.err
}

func (s *Set) read(location *url.URL) (*Value, error) {
	switch {
	case s.Refused != nil:
		return nil, s.Refused
	case location.Scheme != s.location.Scheme || location.Host != s.location.Host:
		return nil, &Refusal{"it is on another host, which Paddock does not ask; save that file beside the document, and refer to it by its name"}
	case len(s.files) >= maxFiles:
		return nil, &Refusal{fmt.Sprintf("the document has over %d files; bundle it into one", maxFiles)}
	}
	stream, err := s.open(location)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, int64(maxSize-s.size+1)))
	if err != nil {
		return nil, err
	}
	if s.size += len(data); s.size > maxSize {
		return nil, &Refusal{fmt.Sprintf("the document is over the limit of %d MiB; keep only the operations that you need", maxSize>>20)}
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	root, err := s.parse([]byte(text), location)
	if err == nil && root.depth > maxDepth {
		return nil, fmt.Errorf("it is over %d levels deep", maxDepth)
	}
	return root, err
}

// Target returns what an object's $ref names, which may be another reference, and the name of that. Without a $ref it returns nil.
func (s *Set) Target(v *Value) (_ *Value, name string, _ error) {
	if v.Get("$ref").Kind() != String {
		return nil, "", nil
	}
	t, known := s.targets[v]
	if known {
		return t.value, t.name, t.err
	}
	ref := v.Get("$ref").Text()
	if t.value, t.name, t.err = s.find(v.base, ref); t.err != nil {
		t.err = fmt.Errorf("the reference %q: %w", format.Clip(secretInURL.ReplaceAllString(ref, "$1"), 200), t.err)
	}
	if _, refused := errors.AsType[*Refusal](t.err); refused {
		s.Refused = cmp.Or(s.Refused, t.err)
	}
	s.targets[v] = t
	return t.value, t.name, t.err
}

// secretInURL matches a user and a query.
var secretInURL = regexp.MustCompile(`(//)[^/]*@|\?[^#]*`)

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

// Resolve follows references until it reaches a value that is none, which it counts as repeated.
func (s *Set) Resolve(v *Value) (*Value, error) {
	for range maxChain {
		target, _, err := s.Target(v)
		if err != nil {
			return nil, err
		}
		if target == nil {
			return v, nil
		}
		if v = target; !s.Spend(v.Size()) {
			return nil, s.Refused
		}
	}
	return nil, fmt.Errorf("the reference %q leads back to itself", format.Clip(v.Get("$ref").Text(), 200))
}
