//go:build !linux

package child

func tightenTimers() {}

func linger(socket) {}
