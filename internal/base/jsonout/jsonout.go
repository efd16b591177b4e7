// Package jsonout writes JSON that may reach a terminal. What a terminal would
// obey or hide, such as C1 and bidi controls, is written \uXXXX, which a JSON
// reader takes for the same text. & < and > stay readable, so that a script that
// greps for && finds it.
package jsonout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/agent-authority/authority/internal/base/visible"
)

// Marshal returns value as one line, without its newline.
func Marshal[T any](value T) ([]byte, error) {
	text, err := Unescaped(value)
	return Escape(text), err
}

// WriteLine writes value and a newline, in one write.
func WriteLine[T any](w io.Writer, value T) error {
	text, err := Marshal(value)
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := Marshal(text) // a string always encodes
	return string(quoted)
}

// Unescaped is Marshal without Escape, for bytes that are stored, hashed or sent
// to a program, and never shown.
func Unescaped[T any](value T) ([]byte, error) { return AppendUnescaped(nil, value) }

// AppendUnescaped appends to text what Unescaped returns.
func AppendUnescaped[T any](text []byte, value T) ([]byte, error) {
	out := bytes.NewBuffer(text)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// Escape rewrites JSON text, in which such characters can stand only in strings
// and comments. A byte that is not UTF-8 becomes U+FFFD, as it would when read.
func Escape(text []byte) []byte {
	out := make([]byte, 0, len(text)+1)
	for _, r := range string(text) {
		if r == '\n' || r == '\r' || r == '\t' || !visible.Hidden(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// Escaper applies Escape to the output of another encoder, each of whose writes
// must hold whole characters.
type Escaper struct{ To io.Writer }

func (e Escaper) Write(text []byte) (int, error) {
	if _, err := e.To.Write(Escape(text)); err != nil {
		return 0, err
	}
	return len(text), nil
}
