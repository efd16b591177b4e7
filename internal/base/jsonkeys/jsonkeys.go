// Package jsonkeys finds the keys that JSON gives twice. Readers disagree on which
// value then counts, so what is judged might not be what runs.
package jsonkeys

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Repeated returns a key that some object in raw, at any depth, has twice. raw
// must be valid JSON.
func Repeated(raw []byte) (key string, found bool) {
	return repeated(decoder(raw), func(key string) string { return key }, true)
}

// Alike returns a key that the outermost object in raw has twice, in any letter case.
func Alike(raw []byte) (key string, found bool) { return repeated(decoder(raw), Fold, false) }

// Fold returns the same text for keys that differ only in letter case. Going
// through upper case takes in "ſ", which Go's decoder reads as "s".
func Fold(key string) string { return strings.ToLower(strings.ToUpper(key)) }

func decoder(raw []byte) *json.Decoder {
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber() // or a number too large for a float would end the search
	return dec
}

// repeated reads one value. Valid JSON gives the decoder no errors.
func repeated(dec *json.Decoder, fold func(string) string, deep bool) (string, bool) {
	start, _ := dec.Token()
	if start != json.Delim('{') && start != json.Delim('[') {
		return "", false
	}
	for seen := map[string]bool{}; dec.More(); {
		if start == json.Delim('{') {
			token, _ := dec.Token()
			key, _ := token.(string)
			if seen[fold(key)] {
				return key, true
			}
			seen[fold(key)] = true
		}
		if !deep {
			_ = dec.Decode(new(json.RawMessage))
		} else if key, found := repeated(dec, fold, deep); found {
			return key, true
		}
	}
	_, _ = dec.Token()
	return "", false
}
