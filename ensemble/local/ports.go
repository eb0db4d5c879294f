package local

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// Servers' ports lie below the ephemeral ranges of Linux and macOS, so that no outgoing
// connection takes one while its server is down.
const (
	firstPort  = 20000
	portBlocks = 3000
)

// portBlock is one server's three TCP ports. It is reserved by holding the UDP port with the first
// one's number: that excludes every other run, whoever's it is, and ends with this process.
type portBlock struct {
	numbers [3]int
	guard   io.Closer
}

func reservePorts() (portBlock, error) {
	var err error
	for _, index := range rand.Perm(portBlocks) {
		var block portBlock
		if block, err = reserveBlock(firstPort + index*len(block.numbers)); err == nil {
			return block, nil
		}
	}
	return portBlock{}, fmt.Errorf("no free ports on %s from %d up: %w", loopback, firstPort, err)
}

func reserveBlock(first int) (portBlock, error) {
	guard, err := net.ListenPacket("udp4", address(first))
	if err != nil {
		return portBlock{}, err
	}
	block := portBlock{[3]int{first, first + 1, first + 2}, guard}
	for _, port := range block.numbers {
		listener, err := net.Listen("tcp4", address(port))
		if err != nil {
			guard.Close()
			return portBlock{}, err
		}
		listener.Close()
	}
	return block, nil
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
