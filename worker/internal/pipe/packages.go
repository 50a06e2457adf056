package pipe

// Before its greeting, a template that has packages takes these records from its node:
//
//	"bundle", index, files    as in package packages
//	"refuse", name, problem   importing the package is to fail
//	"load", name              it runs the package's main entry, and replies with a [Verdict]
//	"done"

// MaxPackagesMemory bounds how far a template grows as it loads packages.
const MaxPackagesMemory = 256 << 20

// Verdict is what came of loading a package in a template. Unless it is zero, that template is spoiled.
type Verdict struct {
	// Problem says why the package cannot be used.
	Problem string
	// NeedsChild says that it used the clock, a timer, a random number or a helper.
	NeedsChild bool
}

// AppendVerdict adds the reply to "load".
func AppendVerdict(dst []byte, v Verdict) []byte {
	return Append(dst, "verdict", v.Problem, v.NeedsChild)
}

// ParseVerdict is the inverse of [AppendVerdict]. In its place, a template may greet with a failure.
func ParseVerdict(r Record) (Verdict, error) {
	if r.String(0) != "verdict" {
		_, err := ParseReady(r)
		return Verdict{}, err
	}
	return Verdict{Problem: r.String(1), NeedsChild: r.Bool(2)}, nil
}
