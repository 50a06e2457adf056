package worker

// maxRecent bounds each kind of thing that a node remembers after its end.
const maxRecent = 4096

// recent is a map that keeps only its newest keys. The zero value is empty.
type recent[V any] struct {
	values map[string]V
	order  []string
}

func (r *recent[V]) add(key string, value V) {
	if r.values == nil {
		r.values = map[string]V{}
	}
	if _, known := r.values[key]; !known {
		r.order = append(r.order, key)
	}
	r.values[key] = value
	if len(r.order) > maxRecent {
		delete(r.values, r.order[0])
		r.order = r.order[1:]
	}
}

func (r *recent[V]) get(key string) (V, bool) {
	value, ok := r.values[key]
	return value, ok
}
