package schema

import "maps"

// maxScopes bounds how many ways one schema may bind its dynamic anchors.
const maxScopes = 64

// scope says what each $dynamicAnchor means on one route through a schema. An object is parsed
// once for each scope that reaches it, which turns every $dynamicRef into an ordinary reference.
type scope struct {
	// anchors has the outermost anchor of each name. A $recursiveAnchor has the empty name.
	anchors map[string]*object
	entered map[*object]*scope
}

func newScope() *scope { return &scope{anchors: map[string]*object{}, entered: map[*object]*scope{}} }

// enter returns the scope inside a resource. It is nil, and stays so, once there are too many.
func (p *parser) enter(outer *scope, resource *object) *scope {
	if outer == nil || resource.dynamic == nil {
		return outer
	}
	inner, known := outer.entered[resource]
	if known {
		return inner
	}
	inner = outer
	for name := range resource.dynamic {
		if outer.anchors[name] == nil {
			inner = p.extend(outer, resource)
			break
		}
	}
	outer.entered[resource] = inner
	return inner
}

func (p *parser) extend(outer *scope, resource *object) *scope {
	if p.scopes == maxScopes {
		return nil
	}
	p.scopes++
	inner := newScope()
	maps.Copy(inner.anchors, resource.dynamic)
	maps.Copy(inner.anchors, outer.anchors)
	return inner
}

// bind returns where a dynamic reference leads, given its fragment and the target that it would have as a $ref.
func (s *scope) bind(fragment string, target any) any {
	switch o, ok := target.(*object); {
	case !ok || o.resource.dynamic[fragment] != o:
		return target
	case s == nil:
		return nil
	case s.anchors[fragment] != nil:
		return s.anchors[fragment]
	}
	return target
}
