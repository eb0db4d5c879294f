package report

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/zkcheck/zkcheck/checker"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name       string          `xml:"name,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Errors     int             `xml:"errors,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Seconds    float64         `xml:"time,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junit writes a case per guarantee. It is all green only if the verdict is a pass.
func (r *runReport) junit(w io.Writer) error {
	suite := junitSuite{Name: "zkcheck", Seconds: float64(r.Result.Stats.Duration.Milliseconds()) / 1000}
	for _, facts := range [][]Fact{r.Facts, r.Banner.Notices} {
		for _, f := range facts {
			suite.Properties = append(suite.Properties, junitProperty{f.Label, printable(f.Value)})
		}
	}
	for _, g := range r.Result.Guarantees {
		c := junitCase{Name: string(g.Name), Class: "zkcheck.promised"}
		if !g.Promised {
			c.Class = "zkcheck.unpromised"
		}
		outcome := &junitMessage{Message: printable(join(": ", statusCell(g).Text, g.Reason))}
		switch {
		case g.Status == checker.Violated && counts(g):
			outcome.Message, outcome.Text = printable(join(": ", count(g.Violations, "violation"), g.Reason)), r.stories(g.Name)
			c.Failure = outcome
			suite.Failures++
		case g.Status == checker.Violated:
			c.Output = allowedHeading + ".\n" + r.stories(g.Name)
		case g.Status == checker.Unknown && counts(g):
			c.Error = outcome
			suite.Errors++
		case g.Status != checker.Held:
			c.Skipped = outcome
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
	}
	if r.Result.Verdict == checker.Inconclusive && suite.Errors == 0 {
		suite.Errors++
		suite.Cases = append(suite.Cases, junitCase{Name: "verdict", Class: "zkcheck",
			Error: &junitMessage{r.Banner.Sentence, printable(strings.Join(r.Result.Reasons, "; "))}})
	}
	suite.Tests = len(suite.Cases)
	body, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(body)+"\n")
	return err
}

func (r *runReport) stories(name checker.Guarantee) string {
	var lines []string
	for _, f := range r.Findings {
		if breaks(f.Finding, name) {
			lines = append(lines, printable(f.Title), printable(f.Story), printable(f.Scope))
		}
	}
	return strings.Join(lines, "\n")
}
