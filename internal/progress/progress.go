// Package progress tells the user what a long command is doing: on a terminal with a live
// last line, and in a pipe as plain lines.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"
)

// plainStatusInterval is how often a pipe gets the status line.
const plainStatusInterval = 10 * time.Second

// Printer is safe for concurrent use. A nil Printer is silent.
type Printer struct {
	out      io.Writer
	terminal *os.File
	began    time.Time

	mu         sync.Mutex
	status     string
	lastStatus time.Time
	download   string
}

// New returns a printer that writes to out.
func New(out io.Writer) *Printer {
	now := time.Now()
	p := &Printer{out: out, began: now, lastStatus: now}
	if IsTerminal(out) {
		p.terminal = out.(*os.File)
	}
	return p
}

// IsTerminal reports whether w is a terminal that understands escapes.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Say prints a line that stays.
func (p *Printer) Say(line string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(line)
}

// Status sets the live line. The empty string removes it.
func (p *Printer) Status(line string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = line
	if p.terminal != nil {
		p.redraw("")
	} else if line != "" && time.Since(p.lastStatus) >= plainStatusInterval {
		p.lastStatus = time.Now()
		p.print(line)
	}
}

// Track keeps the live line at what status returns, until stop is called.
func (p *Printer) Track(status func() string) (stop func()) {
	if p == nil {
		return func() {}
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-tick:
				p.Status(status())
			case <-stopping:
				p.Status("")
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// Download is a release.Progress.
func (p *Printer) Download(what string, done, total int64) {
	if p == nil {
		return
	}
	p.mu.Lock()
	if p.download != what {
		p.download, p.status = what, ""
		p.print(what)
	}
	p.mu.Unlock()
	switch {
	case total > 0 && done >= total:
		p.Status("")
	case total > 0:
		p.Status(fmt.Sprintf("%.1f of %.1f MB", float64(done)/1e6, float64(total)/1e6))
	case done > 0:
		p.Status(fmt.Sprintf("%.1f MB", float64(done)/1e6))
	}
}

func (p *Printer) print(line string) {
	line = fmt.Sprintf("%6.1fs  %s\n", time.Since(p.began).Seconds(), printable(line))
	if p.terminal == nil {
		fmt.Fprint(p.out, line)
	} else {
		p.redraw(line)
	}
}

// redraw replaces the live line with above, and draws it again below.
func (p *Printer) redraw(above string) {
	live := []rune(printable(p.status))
	if width, _, err := term.GetSize(int(p.terminal.Fd())); err == nil && width > 0 && len(live) >= width {
		live = live[:width-1] // a wrapped line could not be erased
	}
	fmt.Fprint(p.out, "\r\x1b[K", above, string(live))
}

// printable keeps escapes in users' text from reaching the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
