package infer

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// field is a struct field as encoding/json sees it.
type field struct {
	reflect.StructField
	key                         string
	tagged                      bool
	omitEmpty, omitZero, quoted bool
	depth                       int
	// behindPointer fields are promoted from an embedded pointer, and absent while it is nil.
	behindPointer bool
	// unsettable fields are behind an embedded pointer that a decoder may not allocate.
	unsettable bool
}

// fields lists what encoding/json reads and writes of a struct, in its order.
func fields(t reflect.Type) []field {
	all := collect(t, field{}, nil)
	rivals := map[string][]field{}
	for _, f := range all {
		rivals[f.key] = append(rivals[f.key], f)
	}
	// Among fields of one name the shallowest wins, then the tagged; a tie hides them all.
	return slices.DeleteFunc(all, func(f field) bool {
		atLeastAsStrong := 0
		for _, rival := range rivals[f.key] {
			if rival.depth < f.depth || rival.depth == f.depth && (rival.tagged || !f.tagged) {
				atLeastAsStrong++
			}
		}
		return atLeastAsStrong > 1
	})
}

func collect(t reflect.Type, outer field, enclosing []reflect.Type) []field {
	if slices.Contains(enclosing, t) {
		return nil
	}
	var found []field
	for sf := range t.Fields() {
		target := sf.Type
		pointer := target.Kind() == reflect.Pointer && target.Name() == ""
		if pointer {
			target = target.Elem()
		}
		embedded := sf.Anonymous && target.Kind() == reflect.Struct
		tag := sf.Tag.Get("json")
		if tag == "-" || !sf.IsExported() && !embedded {
			continue
		}
		name, rest, _ := strings.Cut(tag, ",")
		if strings.ContainsFunc(name, invalidInTag) {
			name = ""
		}
		options := strings.Split(rest, ",")
		f := field{
			StructField: sf, key: cmp.Or(name, sf.Name), tagged: name != "", depth: len(enclosing),
			omitEmpty: slices.Contains(options, "omitempty"), omitZero: slices.Contains(options, "omitzero"),
			quoted:        slices.Contains(options, "string") && scalar(target) != "",
			behindPointer: outer.behindPointer, unsettable: outer.unsettable || pointer && !sf.IsExported(),
		}
		if embedded && !f.tagged {
			f.behindPointer = f.behindPointer || pointer
			found = append(found, collect(target, f, append(enclosing, t))...)
		} else {
			found = append(found, f)
		}
	}
	return found
}

func invalidInTag(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r > unicode.MaxASCII || !unicode.IsPrint(r) || strings.ContainsRune("\"'`\\", r))
}

// omissible reports whether encoding may leave the field out.
func (f field) omissible() bool {
	kind := f.Type.Kind()
	neverEmpty := kind == reflect.Struct || kind == reflect.Array && f.Type.Len() > 0
	return f.behindPointer || f.omitZero || f.omitEmpty && !neverEmpty
}

// omitsNil reports whether encoding leaves the field out while it is nil.
func (f field) omitsNil() bool {
	// A slice or a map with an IsZero method decides for itself.
	decides := f.Type.Kind() != reflect.Pointer && reflect.PointerTo(f.Type).Implements(zeroer)
	return f.omitEmpty || f.omitZero && !decides
}
