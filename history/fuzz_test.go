package history

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzDecoder holds our decoder to encoding/json's view of what JSON is and what it says.
func FuzzDecoder(f *testing.F) {
	for _, e := range everyField() {
		f.Add(string(appendEvent(nil, &e)))
	}
	f.Add(` {"PATH" : "\ud83d\ude00\/", "x":[{"y":-0.5E+1},true,null], "time":9223372036854775807}`)
	f.Fuzz(func(t *testing.T, line string) {
		var s scanner
		s.start([]byte(line))
		s.value()
		if err := s.finish(); (err == nil) != json.Valid([]byte(line)) {
			t.Fatalf("the scanner says %v", err)
		}
		var got Event
		if got.UnmarshalJSON([]byte(line)) != nil || !utf8.ValidString(line) {
			return
		}
		assertEqual(t, true, json.Valid([]byte(line)))

		var again Event
		must(t, again.UnmarshalJSON(appendEvent(nil, &got)))
		assertEqual(t, got, again)

		var want struct {
			Path *string
			Time *int64
		}
		if json.Unmarshal([]byte(line), &want) != nil || !got.Type.isKnown() {
			return
		}
		if want.Path != nil {
			assertEqual(t, *want.Path, got.Path)
		}
		if want.Time != nil {
			assertEqual(t, *want.Time, int64(got.Time))
		}
	})
}

// FuzzEDN requires that the text given to a form reads back as itself.
func FuzzEDN(f *testing.F) {
	f.Add(ednSample)
	f.Add(`{0 \  }`)
	f.Add(`(#a/b{:c #{1 \] "\""} #_ 2 ; three` + "\n" + `##NaN #"4"})`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := (&ednReader{in: strings.NewReader(text)}).read()
		if err != nil {
			return
		}
		second, err := (&ednReader{in: strings.NewReader(first.String())}).read()
		must(t, err)
		assertEqual(t, first.String(), second.String())
	})
}

// FuzzLoad requires that whatever loads, in any format, can be saved and loaded again.
func FuzzLoad(f *testing.F) {
	var file bytes.Buffer
	must(f, Save(&file, Header{}, everyField()))
	for _, text := range []string{file.String(), sample, zipped(sample), ednSample, logSample} {
		f.Add(text, false)
	}
	f.Add("[{:process 0 :type :invoke :f :cas :value [1 [2 3]]}]", true)
	f.Fuzz(func(t *testing.T, text string, independent bool) {
		h, err := Load(strings.NewReader(text), LoadOptions{Independent: independent})
		if err != nil {
			return
		}
		var saved bytes.Buffer
		must(t, Save(&saved, h.Header, allEvents(h)))
		assertEqual(t, len(h.Ops), len(load(t, saved.String(), LoadOptions{}).Ops))

		var edn strings.Builder
		if exported, err := ExportJepsen(&edn, h, ExportOptions{}); err == nil && !h.Jepsen {
			load(t, edn.String(), LoadOptions{Independent: len(exported.Registers) > 1})
		}
	})
}
