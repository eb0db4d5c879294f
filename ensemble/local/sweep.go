package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/zkcheck/zkcheck/internal/scratch"
)

const pidSuffix = ".pid"

// Sweep ends the servers and removes the folders of this user's dead runs, and returns how many
// such runs there were.
func Sweep() (removed int, err error) {
	return scratch.Sweep(name, func(dir string) (err error) {
		names, _ := fs.Glob(os.DirFS(dir), "*"+pidSuffix)
		for _, pidFile := range names {
			err = errors.Join(err, killOrphan(filepath.Join(dir, pidFile)))
		}
		return err
	})
}

// startTraceable starts cmd and writes its pid to a file whose lock the child alone then holds.
// While that lock is held, the pid cannot have passed to another process.
func startTraceable(cmd *exec.Cmd, pidPath string) error {
	_ = os.Remove(pidPath) // a fresh file has no lock left from an earlier life
	record, err := os.Create(pidPath)
	if err != nil {
		return err
	}
	defer record.Close()
	lock, err := scratch.Lock(pidPath)
	if err != nil {
		return err
	}
	defer lock.Close()
	cmd.ExtraFiles = []*os.File{lock}
	if err := cmd.Start(); err != nil {
		return err
	}
	if _, err := fmt.Fprint(record, cmd.Process.Pid); err != nil {
		return errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return nil
}

func killOrphan(pidPath string) error {
	text, err := os.ReadFile(pidPath)
	if err != nil || scratch.Dead(pidPath) {
		return err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil || pid <= 1 {
		return fmt.Errorf("%s names no process", pidPath)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
		return err
	}
	for deadline := time.Now().Add(killTimeout); !scratch.Dead(pidPath); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d of a dead run does not end", pid)
		}
	}
	return nil
}
