package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/zkcheck/zkcheck/checker"
)

var (
	//go:embed assets/*.html
	templateFiles embed.FS
	//go:embed assets/report.css
	styles string
	//go:embed assets/page.js
	pageScript string
	//go:embed assets/timeline.js
	timelineScript string
)

// pages is parsed on first use, since most commands never write a page.
var pages = sync.OnceValue(func() *template.Template {
	script := pageScript + timelineScript
	digest := sha256.Sum256([]byte(script))
	return template.Must(template.New("").Funcs(template.FuncMap{
		"styles": func() template.CSS { return template.CSS(styles) },
		"script": func() template.JS { return template.JS(script) },
		// The policy lets only our own script run, and lets nothing reach the network.
		"policy": func() string {
			return "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" +
				base64.StdEncoding.EncodeToString(digest[:]) + "'"
		},
		"text":           printable,
		"lines":          printableLines,
		"words":          func(s string) []string { return strings.SplitAfter(printable(s), " ") },
		"moment":         moment,
		"number":         number,
		"status":         statusCell,
		"promise":        promise,
		"porcupineLabel": func() string { return porcupineLabel },
		"treesLabel":     func() string { return treesLabel },
		"entriesLabel":   func() string { return entriesLabel },
		"faultsLabel":    func() string { return faultsLabel },
	}).ParseFS(templateFiles, "assets/*.html"))
})

func (d document) html(w io.Writer) error { return pages().ExecuteTemplate(w, "document.html", d) }

type runPage struct {
	*runReport
	Timeline *timeline
}

func (p runPage) html(w io.Writer) error { return pages().ExecuteTemplate(w, "run.html", p) }

type guaranteeGroup struct {
	Heading    string
	Guarantees []checker.GuaranteeResult
}

// GuaranteeGroups keeps what ZooKeeper promises apart from what it does not.
func (p runPage) GuaranteeGroups() []guaranteeGroup {
	groups := []guaranteeGroup{{Heading: "Promised by ZooKeeper"}, {Heading: "Not promised"}}
	for _, g := range p.Result.Guarantees {
		group := &groups[1]
		if g.Promised {
			group = &groups[0]
		}
		group.Guarantees = append(group.Guarantees, g)
	}
	return slices.DeleteFunc(groups, func(g guaranteeGroup) bool { return len(g.Guarantees) == 0 })
}

// Meaning says what a guarantee is.
func (runPage) Meaning(name checker.Guarantee) string {
	for _, d := range checker.Definitions() {
		if d.Name == name {
			return d.Meaning
		}
	}
	return ""
}
