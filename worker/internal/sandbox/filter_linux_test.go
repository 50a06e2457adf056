//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// The compiled filter, run by an independent interpreter, must agree with the
// table for every call number, and for each allowed argument with any one bit changed.
func TestFilterMatchesItsTable(t *testing.T) {
	t.Run("Go", func(t *testing.T) { checkFilter(t, allowList(Go, 1234)) })
	t.Run("Template", func(t *testing.T) { checkFilter(t, allowList(Template, 1234)) })
}

func checkFilter(t *testing.T, rules []rule) {
	var program []bpf.Instruction
	for _, f := range compile(slices.Clone(rules)) {
		program = append(program, bpf.RawInstruction{Op: f.Code, Jt: f.Jt, Jf: f.Jf, K: f.K}.Disassemble())
	}
	vm, err := bpf.NewVM(program)
	must(err)
	expect := func(arch uint32, r rule, value, want uint32) {
		t.Helper()
		data := make([]byte, argsOffset+6*8)
		for offset, word := range map[uint32]uint32{callOffset: r.call, archOffset: arch, argsOffset + 8*r.arg: value} {
			binary.BigEndian.PutUint32(data[offset:], word) // The interpreter reads packets.
		}
		if got, err := vm.Run(data); err != nil || uint32(got) != want {
			t.Errorf("call %d with %#x: got %#x, %v; want %#x", r.call, value, got, err, want)
		}
	}

	const refused = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	for call := range uint32(1024) {
		expect(unix.AUDIT_ARCH_I386, rule{call: call}, 0, unix.SECCOMP_RET_KILL_PROCESS)
		expect(auditArch, rule{call: call | 0x40000000}, 0, refused)
		if !slices.ContainsFunc(rules, func(r rule) bool { return r.call == call }) {
			expect(auditArch, rule{call: call}, 0, refused)
		}
	}
	for _, r := range rules {
		if r.refuse != 0 {
			expect(auditArch, r, 0, unix.SECCOMP_RET_ERRNO|uint32(r.refuse))
		} else if r.oneOf == nil {
			expect(auditArch, r, 0, unix.SECCOMP_RET_ALLOW)
		}
		for _, allowed := range r.oneOf {
			expect(auditArch, r, allowed, unix.SECCOMP_RET_ALLOW)
			for bit := range 32 {
				if value := allowed ^ 1<<bit; !slices.Contains(r.oneOf, value&r.mask) {
					expect(auditArch, r, value, refused)
				}
			}
		}
	}
}
