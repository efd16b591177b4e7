package shell

import (
	"errors"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// source is a text being walked: the line, or a payload within it.
type source struct {
	text string
	// anchor is a payload's offset in the line, and -1 for the line itself.
	anchor int
	// skipped counts the blanks that stood before the line.
	skipped int
	// masked says that the parser saw crMask in place of each carriage return.
	masked bool
	// zsh says that zsh runs it.
	zsh bool
}

func (s source) slice(start, end int) string {
	end = min(end, len(s.text))
	return s.text[min(start, end):end]
}

func (s source) of(n syntax.Node) string { return s.slice(offset(n.Pos()), offset(n.End())) }

// position turns an offset in s into one in the line.
func (s source) position(offset int) int {
	if s.anchor >= 0 {
		return s.anchor
	}
	return offset
}

func offset(p syntax.Pos) int { return int(p.Offset()) }

// crMask is an ordinary character to the parser, as a carriage return is to bash.
const crMask = "\x1f"

// input returns the text for the parser, which takes a carriage return for a
// blank. To bash it is a letter, so "echo a\r#; rm x" has no comment. Line ends
// of a script saved with CRLF are left to the parser where they can hide nothing.
func (s *source) input() string {
	returns := strings.Count(s.text, "\r")
	if returns == 0 || returns == strings.Count(s.text, "\r\n") &&
		!strings.Contains(s.text, "\\\r") && !strings.Contains(s.text, "<<") {
		return s.text
	}
	s.masked = true
	return strings.ReplaceAll(s.text, "\r", crMask)
}

// literal undoes the mask in a value from the parser.
func (s source) literal(value string) string {
	if s.masked {
		return strings.ReplaceAll(value, crMask, "\r")
	}
	return value
}

type parser struct {
	*syntax.Parser
	reader strings.Reader
}

var parsers = sync.Pool{New: func() any { return &parser{Parser: syntax.NewParser()} }}

// parse returns the statements of text; after an error, those of the lines that
// were complete before it, which bash would have run.
func parse(text string, language syntax.LangVariant) ([]*syntax.Stmt, error) {
	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	syntax.Variant(language)(p.Parser)
	p.reader.Reset(text)
	file, err := p.Parse(&p.reader, "")
	if err == nil {
		return file.Stmts, nil
	}
	if tooDeep(err) {
		return nil, err
	}
	var stmts []*syntax.Stmt
	complete := 0
	p.reader.Reset(text)
	for stmt, err := range p.StmtsSeq(&p.reader) {
		if err != nil {
			break
		}
		if stmts = append(stmts, stmt); endsLine(text[min(offset(stmt.End()), len(text)):]) {
			complete = len(stmts)
		}
	}
	return stmts[:complete], err
}

func endsLine(rest string) bool {
	rest = strings.TrimLeft(rest, " \t\r")
	return rest != "" && (rest[0] == '\n' || rest[0] == '#')
}

// tooDeep reports whether the parser stopped at its own limit on nesting.
func tooDeep(err error) bool {
	failure, ok := errors.AsType[syntax.ParseError](err)
	return ok && strings.HasPrefix(failure.Text, "nesting is deeper")
}

// script walks the commands of a text.
func (w *walker) script(src source) {
	if !w.spendText(len(src.text)) {
		return
	}
	language := syntax.LangBash
	if src.zsh {
		language = syntax.LangZsh
	}
	stmts, err := parse(src.input(), language)
	if err != nil && src.zsh && !onlyZsh.MatchString(src.text) {
		// zsh fails on bash's own expansions only when it comes to them, and runs the rest.
		if asBash, failure := parse(src.input(), syntax.LangBash); failure == nil {
			stmts, err = asBash, nil
		}
	}
	switch {
	case tooDeep(err):
		w.exceed(nesting, maxDepth)
	case err != nil:
		w.unit(src.text).markOpaque("it does not parse as " + language.String() + " (" + err.Error() + ")")
	case strings.Contains(src.text, "\x00"):
		w.unit(src.text).markOpaque("it holds a NUL byte, where a host may cut it short")
	case src.masked && strings.Contains(src.text, crMask):
		w.unit(src.text).markOpaque("it holds control characters")
	}
	outer := w.src
	w.src = src
	w.stmts(stmts)
	w.src = outer
}

// hidden judges a text that the parser took for a literal, but in which bash
// may yet find a substitution.
func (w *walker) hidden(text string, at syntax.Node, u *Unit) {
	if !substitutes(text) && !strings.Contains(text, "<(") && !strings.Contains(text, ">(") {
		return
	}
	w.markOpaqueAt(u, at, "it has a substitution where quoting does not stop bash from running it")
	defer w.leave()
	if !w.enter() || !w.spendText(len(text)) {
		return
	}
	if word, err := syntax.NewParser().Document(strings.NewReader(text)); err == nil && word != nil {
		outer := w.src
		w.src = source{text: text, anchor: outer.position(offset(at.Pos())), zsh: outer.zsh}
		w.expansions(word, u, false)
		w.src = outer
	}
}

func substitutes(text string) bool {
	return strings.Contains(text, "$(") || strings.Contains(text, "`")
}
