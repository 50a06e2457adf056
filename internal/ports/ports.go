// Package ports finds loopback ports for servers that must know each other's before they start.
package ports

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

// Set keeps loopback TCP ports for brokers that have yet to start, or are down.
// It holds the UDP port of each number, which stops other sets, in any process,
// from choosing it and leaves the broker free to bind it.
type Set struct{ locks []net.PacketConn }

// anyPort picks below the range that kernels hand out, so that nothing else takes the port by chance.
func anyPort() int { return 12000 + rand.IntN(20000) }

// Reserve returns count addresses.
func (p *Set) Reserve(count int) ([]string, error) { return p.reserve(count, anyPort) }

func (p *Set) reserve(count int, pick func() int) (addresses []string, err error) {
	for range 100 * count {
		address := "127.0.0.1:" + strconv.Itoa(pick())
		lock, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			lock.Close()
			continue
		}
		listener.Close()
		p.locks = append(p.locks, lock)
		if addresses = append(addresses, address); len(addresses) == count {
			return addresses, nil
		}
	}
	return nil, errors.New("too few free loopback ports between 12000 and 32000")
}

// Release gives the ports up.
func (p *Set) Release() {
	for _, lock := range p.locks {
		lock.Close()
	}
	p.locks = nil
}
