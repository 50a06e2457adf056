//go:build !linux

package engine

import "errors"

// CanFork says that [Guest.StartTemplate] works on this system. On macOS, a fork without an exec is not to be trusted.
const CanFork = false

// StartTemplate fails on this system.
func (*Guest) StartTemplate(Template) (int, error) { return 0, errors.ErrUnsupported }

// PrepareToFork does nothing on this system.
func PrepareToFork() {}
