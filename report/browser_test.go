package report

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"github.com/zkcheck/zkcheck/checker"
	"github.com/zkcheck/zkcheck/history"
)

// startBrowser starts the system's Chromium. It never downloads one.
func startBrowser(tb testing.TB) *rod.Browser {
	tb.Helper()
	binary, found := launcher.LookPath()
	if !found && os.Getenv("CI") == "true" {
		tb.Fatal("Chromium is not installed")
	} else if !found {
		tb.Skip("Chromium is not installed")
	}
	chromium := launcher.New().Bin(binary).Leakless(false).NoSandbox(true).Set("host-resolver-rules", "MAP * ~NOTFOUND")
	address, err := chromium.Launch()
	must(tb, err)
	tb.Cleanup(func() {
		chromium.Kill()
		chromium.Cleanup()
	})
	browser := rod.New().ControlURL(address).NoDefaultDevice()
	must(tb, browser.Connect())
	return browser
}

// openPage opens a report, and fails the test on any console message, exception, or request
// for something other than a local page.
func openPage(tb testing.TB, browser *rod.Browser, dir string) *rod.Page {
	tb.Helper()
	page := browser.MustPage().Timeout(2 * time.Minute).WithPanic(func(failure any) { tb.Fatal(failure) })
	var mutex sync.Mutex
	var problems []string
	note := func(problem string) {
		mutex.Lock()
		defer mutex.Unlock()
		problems = append(problems, problem)
	}
	go page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) { note("exception: " + e.ExceptionDetails.Exception.Description) },
		func(e *proto.RuntimeConsoleAPICalled) { note("console." + string(e.Type)) },
		func(e *proto.LogEntryAdded) {
			if e.Entry.Level != proto.LogLogEntryLevelVerbose {
				note("log: " + e.Entry.Text)
			}
		},
		func(e *proto.NetworkRequestWillBeSent) {
			if at := e.Request.URL; !strings.HasPrefix(at, "data:") && (e.Type != proto.NetworkResourceTypeDocument || !strings.HasPrefix(at, "file:")) {
				note("request: " + at)
			}
		},
	)()
	tb.Cleanup(func() {
		page.MustClose()
		mutex.Lock()
		defer mutex.Unlock()
		for _, problem := range problems {
			tb.Error(problem)
		}
	})
	page.MustSetViewport(1280, 800, 1, false)
	return page.MustNavigate((&url.URL{Scheme: "file", Path: filepath.Join(dir, PageFile)}).String()).MustWaitLoad()
}

func follow(page *rod.Page, selector string) {
	loaded := page.MustWaitNavigation()
	page.MustElement(selector).MustClick()
	loaded()
	page.MustWaitLoad()
}

func pageText(page *rod.Page) string { return page.MustElement("body").MustText() }

func wantTrue(t *testing.T, page *rod.Page, condition string) {
	t.Helper()
	if !page.MustEval("() => Boolean(" + condition + ")").Bool() {
		t.Errorf("not true in the page: %s", condition)
	}
}

func wantFitsPhone(t *testing.T, page *rod.Page) {
	t.Helper()
	page.MustSetViewport(360, 740, 1, false)
	wantTrue(t, page, "document.documentElement.scrollWidth <= innerWidth")
}

func TestInBrowser(t *testing.T) {
	browser := startBrowser(t)

	// From the page alone, a reader must learn what was lost, on which server, and after which steps.
	for scenario, want := range map[string]struct{ node, marked, steps string }{
		"interrupted-sync": {"/n-01", "Server 1 Server 2 Server 3", "server 2 syncs server 1, whose log ends at 0x100000015: TRUNC to 0x100000001"},
		"commit-log-hole":  {"/second-1", "Server 1", "Kill server 5"},
		"dirty-snapshot":   {"/ghost", "Server 3", "server 2 syncs server 3, whose log ends at 0x100000002: TRUNC to 0x100000001"},
	} {
		t.Run(scenario, func(t *testing.T) {
			h, err := history.LoadFile(filepath.Join("testdata", scenario+".jsonl.gz"), history.LoadOptions{})
			must(t, err)
			dir := t.TempDir()
			must(t, WriteRun(dir, h, checker.Check(t.Context(), h, checker.Options{})))
			page := openPage(t, browser, dir)
			wantText(t, page.MustElement("header").MustText(), "FAIL", h.Header.Run.Build)
			wantTrue(t, page, `document.querySelector(".group.bad").getBoundingClientRect().bottom < innerHeight`)
			page.MustElement(`[data-finding="1"]`).MustClick()
			page.MustElement(`[data-key="+"]`).MustClick()
			page.MustElement(`#plot a circle`).MustClick()
			finding := page.MustElement(".finding:target")
			finding.MustElement(".witness .arrow path")
			wantText(t, finding.MustText(), want.node, want.steps, h.Header.Run.Command)
			marked := finding.MustElement(".trees table").MustEval(`() => [...this.rows[1].querySelectorAll(".bad")].map((c) => this.rows[0].cells[c.cellIndex].textContent).join(" ")`)
			if marked.Str() != want.marked {
				t.Errorf("the trees mark %q, want %q", marked.Str(), want.marked)
			}
			wantFitsPhone(t, page)
		})
	}

	t.Run("timeline", func(t *testing.T) {
		page := openPage(t, browser, newSample(t, "").write(t))
		shown := func() string { return page.MustElement("#range").MustText() }
		whole := shown()
		plot := page.MustElement("#plot").MustScrollIntoView()
		wantText(t, plot.MustProperty("textContent").Str(), "leader, epoch 3", "TRUNC", "Zxid", "Throughput", "Latency", "Staleness")
		area := plot.MustShape().Box()
		for name, zoom := range map[string]func(){
			"button":  func() { page.MustElement(`[data-key="+"]`).MustClick() },
			"key":     func() { page.Keyboard.MustType(input.Equal) },
			"finding": func() { page.MustElement(`[data-finding="2"]`).MustClick() },
			"drag": func() {
				page.MustEval(`() => document.getElementById("plot").scrollIntoView()`)
				page.Mouse.MustMoveTo(area.X+300, 400).MustDown("left").MustMoveTo(area.X+600, 400).MustUp("left")
			},
		} {
			page.MustEval(`() => document.getElementById("plot").focus()`)
			page.Keyboard.MustType(input.Digit0)
			before := shown()
			if zoom(); before != whole || shown() == whole {
				t.Errorf("zooming by %s went from %s to %s", name, before, shown())
			}
		}
		page.MustEval(`() => document.getElementById("plot").focus()`)
		page.Keyboard.MustType(input.Digit0, input.ArrowRight)
		wantText(t, page.MustElement("#readout").MustText(), "server 1: looking", "server 3: down")
		for range 30 {
			page.Keyboard.MustType(input.ArrowRight)
		}
		wantText(t, page.MustElement("#readout").MustText(), "server 1: leader, epoch 3, zxid 0x300000000", "server 2: follower, epoch 3, zxid 0x100000002")
	})

	t.Run("light and dark", func(t *testing.T) {
		page := openPage(t, browser, newSample(t, "").write(t))
		background := func() string { return page.MustEval("() => getComputedStyle(document.body).backgroundColor").Str() }
		prefer := func(scheme string) string {
			must(t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(page))
			return background()
		}
		light, dark := prefer("light"), prefer("dark")
		if page.MustElement("#theme").MustClick(); light == dark || background() != light {
			t.Errorf("light %s, dark %s, dark toggled %s", light, dark, background())
		}
	})

	t.Run("markup stays text", func(t *testing.T) {
		page := openPage(t, browser, newSample(t, markup).write(t))
		for _, place := range []string{".facts", ".story", ".witness", ".trees", ".entries", ".log", "pre", "#plot"} {
			wantText(t, page.MustElement(place).MustProperty("textContent").Str(), "</script><img")
		}
		wantTrue(t, page, `!document.getElementById("injected")`)
		wantFitsPhone(t, page)
		follow(page, ".porcupine")
		wantText(t, pageText(page), "<img id=injected")
		page.MustEval(`() => document.querySelectorAll("rect").forEach((r) => ["mouseover", "mousemove"].forEach((e) => r.dispatchEvent(new MouseEvent(e))))`)
		wantTrue(t, page, `!document.getElementById("injected")`)
	})

	for _, s := range sampleSummaries() {
		t.Run(string(s.Kind), func(t *testing.T) {
			dir := summaryFolder(t)
			s.Rows[0].Name += markup
			s.Conclude()
			must(t, WriteSummary(dir, s))
			page := openPage(t, browser, dir)
			wantText(t, pageText(page), "</script><img id=injected")
			wantFitsPhone(t, page)
			follow(page, `a[href^="kept"]`)
			wantText(t, pageText(page), "A write was lost")
		})
	}

	t.Run("comparison", func(t *testing.T) {
		dir := t.TempDir()
		must(t, WriteComparison(dir, sampleComparison()))
		page := openPage(t, browser, dir)
		wantTrue(t, page, `document.querySelector(".track span").offsetWidth > 50`)
		wantFitsPhone(t, page)
	})
}
