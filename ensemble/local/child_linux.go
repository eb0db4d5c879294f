package local

import "syscall"

// childAttributes keep the terminal's Ctrl-C from a server, and make it die with this process.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
