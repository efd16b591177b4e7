package settings

import (
	"slices"
	"strings"
	"testing"
)

func TestLinksAreReadInEveryLayout(t *testing.T) {
	for _, text := range []string{
		"links:\n  My_link:\n    command: [run, -x]",
		"links:\r\n\tMy_link:\r\n\t\tcommand:\r\n\t\t\t- run\r\n\t\t\t- -x\r\n",
		"Links.My_link.Command: run -x",
		"links:\n  other.exec: x\nlinks.My_link: {command: [run, -x]}",
	} {
		if s, err := load(t, text); err != "" || !slices.Equal(s.Links["My_link"], []string{"run", "-x"}) {
			t.Errorf("%q: %q, %s", text, s.Links, err)
		}
	}
}

func TestABadLinkNamesItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"links: [a]":                               ":1: links: want links.NAME.command",
		"links:\n  a: [run]":                       ":2: links.a: want links.NAME.command",
		"links:\n  a:\n    comand: run":            ":3: links.a.comand: want links.NAME.command",
		"links: &a\n  a: *a":                       "want links.NAME.command",
		"links.a b.exec: run":                      ":1: links.a b.exec: a link's name is",
		"links.a.exec: []":                         ":1: links.a.exec names no program",
		"links.a.exec:":                            ":1: links.a.exec names no program",
		"links.a.exec: sh -c 'x | y'":              ":1: links.a.exec: no shell reads this command",
		"links.a.exec: run\nlinks.a.command: more": ":2: links.a.command: the link already has a program",
	} {
		if _, err := load(t, text); !strings.Contains(err, want) {
			t.Errorf("%q: want %q, got %q", text, want, err)
		}
	}
}
