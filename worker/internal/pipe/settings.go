package pipe

import (
	"errors"
	"fmt"
	"strings"
)

// Role is what a process that a node starts is to be.
type Role string

// The roles.
const (
	RoleTemplate Role = "template"
	RoleHelper   Role = "helper"
)

// RoleFlag starts the first argument of every such process, and no other.
const RoleFlag = "--paddock-role="

// The descriptors that such a process is born with, beside standard output and error.
const (
	NodeFD = 0
	// HelperFD leads from a child to whichever helper it has.
	HelperFD = 3
)

// Settings are fixed for a process's life, and reach it as arguments.
type Settings struct {
	// Memory is the usual memory limit, in bytes, and MaxMemory the highest.
	Memory, MaxMemory int64
	Seccomp           bool
	// NoFork has a template become its one child, as it does anyway where fork is not to be trusted.
	NoFork bool
	// Packages has a template load packages before it greets: see packages.go.
	Packages bool
}

const settingsFormat = "memory=%d max-memory=%d seccomp=%t no-fork=%t packages=%t"

// Argv is the command line for a process with these settings.
func (s Settings) Argv(role Role) []string {
	return append([]string{"paddock-" + string(role), RoleFlag + string(role)},
		strings.Fields(fmt.Sprintf(settingsFormat, s.Memory, s.MaxMemory, s.Seccomp, s.NoFork, s.Packages))...)
}

// ParseArgv is the inverse of [Settings.Argv].
func ParseArgv(argv []string) (s Settings, err error) {
	if _, err = fmt.Sscanf(strings.Join(argv[2:], " "), settingsFormat, &s.Memory, &s.MaxMemory, &s.Seccomp, &s.NoFork, &s.Packages); err != nil {
		return s, fmt.Errorf("the child does not understand its arguments, so its binary and the node's differ: %w", err)
	}
	return s, nil
}

// DataHeadroom is how much a process may map for a job with this memory limit, beyond what it started with.
func DataHeadroom(memory int64) int64 { return memory*3/2 + 12<<20 }

// Ready is the first record of a template or a helper.
type Ready struct {
	Engine string
	// PID is that of the template, which is a fork of the process that was started. Zero means that there is no fork.
	PID int
	// DataInUse is what counts against its limit on data, or zero if it has none.
	DataInUse int64
	// Margin is the memory that a child may use beyond its job's, to collect garbage among the packages.
	Margin int64
	// Missing names the protections that it could not get.
	Missing []string
}

// AppendReady adds a greeting, or else why the process is of no use.
func AppendReady(dst []byte, ready Ready, failure error) []byte {
	if failure != nil {
		return Append(dst, "ready", Version, failure.Error())
	}
	values := []any{"ready", Version, nil, ready.Engine, ready.PID, ready.DataInUse, ready.Margin}
	for _, name := range ready.Missing {
		values = append(values, name)
	}
	return Append(dst, values...)
}

// ParseReady is the inverse of [AppendReady].
func ParseReady(r Record) (Ready, error) {
	switch {
	case r.String(0) != "ready" || r.Int(1) != Version:
		return Ready{}, errors.New("the child's binary is of another version than the node's")
	case r.String(2) != "":
		return Ready{}, errors.New(r.String(2))
	}
	ready := Ready{Engine: r.String(3), PID: r.Int(4), DataInUse: int64(r.Int(5)), Margin: int64(r.Int(6))}
	for i := 7; i < len(r); i++ {
		ready.Missing = append(ready.Missing, r.String(i))
	}
	return ready, nil
}
