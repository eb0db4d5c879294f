//go:build !linux

package local

import "syscall"

// childAttributes keep the terminal's Ctrl-C from a server. If this process is killed, the server
// lives until the next sweep.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
