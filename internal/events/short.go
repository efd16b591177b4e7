package events

import (
	"bytes"
)

// Shorten returns lines, each ended by a newline, without the hashes of all but the
// first. They are most of what no compression can remove, and follow from the rest.
func Shorten(lines []byte) ([]byte, error) {
	return rewrite(lines, func(short []byte, prev Hash, line []byte) ([]byte, Hash, error) {
		envelope, data := parts(line)
		hash, err := hashIn(line)
		if err != nil || chain(prev, envelope, data) != hash {
			return nil, hash, ErrBrokenHash
		}
		return append(short, line[:len(line)-trailerLen]...), hash, nil
	})
}

// Lengthen undoes Shorten.
func Lengthen(short []byte) ([]byte, error) {
	return rewrite(short, func(lines []byte, prev Hash, line []byte) ([]byte, Hash, error) {
		envelope, data, _ := bytes.Cut(line, []byte(dataKey))
		hash := chain(prev, envelope, data)
		return withTrailer(append(lines, line...), hash), hash, nil
	})
}

// rewrite copies the first line, and has next append each later one.
func rewrite(text []byte, next func(out []byte, prev Hash, line []byte) ([]byte, Hash, error)) ([]byte, error) {
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	hash, err := hashIn(first)
	out := append(make([]byte, 0, len(text)+len(text)/4), first...)
	for line := range bytes.Lines(rest) {
		if err != nil {
			break
		}
		out, hash, err = next(append(out, '\n'), hash, bytes.TrimSuffix(line, []byte("\n")))
	}
	return append(out, '\n'), err
}

func hashIn(line []byte) (hash Hash, err error) {
	if envelope, _ := parts(line); envelope == nil {
		return hash, ErrMalformed
	}
	err = hash.UnmarshalText(hashText(line))
	return hash, err
}
