package journal

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/agent-authority/authority/internal/events"
)

// Most of a call's events is the same all through its session: the folders, the
// machine, the policy. So a session's first call is stored whole, as a base, and its
// later commits as what differs from that: S2, with the base for a dictionary. Both
// begin with the line "~FIRST COUNT BASE", in which a base names the commit 0.
const (
	// A writer makes no more than maxBases in a volume; later sessions share the last.
	maxBases = 128
	// maxPlain is more than any commit holds.
	maxPlain = 16 << 20
)

var errBadCommit = errors.New("its commit cannot be unpacked")

type packed struct {
	first, count events.Seq
	base         commitSeq
	body         []byte
}

func (p packed) commit() []byte {
	return append(fmt.Appendf(make([]byte, 0, len(p.body)+32), "%s%d %d %d\n", packedSign, p.first, p.count, p.base), p.body...)
}

func parsePacked(commit []byte) (p packed, ok bool) {
	if p.body, ok = bytes.CutPrefix(commit, []byte(packedSign)); !ok {
		return packed{}, false
	}
	number := func(end string) uint64 {
		var digits []byte
		digits, p.body, _ = bytes.Cut(p.body, []byte(end))
		n, err := strconv.ParseUint(string(digits), 10, 64)
		ok = ok && err == nil
		return n
	}
	p.first, p.count, p.base = events.Seq(number(" ")), events.Seq(number(" ")), commitSeq(number("\n"))
	return p, ok
}

type base struct {
	at   commitSeq
	dict *s2.Dict
}

// dictOf is nil for fewer bytes than any event has.
func dictOf(lines []byte) *s2.Dict {
	return s2.MakeDict(bytes.Clone(lines[max(0, len(lines)-s2.MaxDictSize):]), nil)
}

// packer packs one writer's commits in one volume.
type packer struct {
	bases  map[events.SessionRef]base
	latest base
}

// pack returns the stored form of lines, which are those of evs and will be the
// commit at. If that commit fails, the packer must be thrown away.
func (p *packer) pack(evs []events.Verified, lines []byte, at commitSeq) []byte {
	last, decisions := &evs[len(evs)-1], 0
	for i := range evs {
		if evs[i].Type == events.TypeDecisionMade {
			decisions++
		}
	}
	session := last.Ref()
	if string(last.Session) == string(last.Intent) { // calls that name no session have one each
		session.ID = ""
	}
	form := packed{first: evs[0].Seq, count: events.Seq(len(evs)), body: lines}
	b, known := p.bases[session]
	switch {
	case known:
	case decisions == 1 && len(p.bases) < maxBases, decisions > 1 && p.bases == nil:
		if p.latest = (base{at, dictOf(lines)}); p.bases == nil {
			p.bases = map[events.SessionRef]base{}
		}
		p.bases[session] = p.latest
		return form.commit()
	case decisions == 0:
		return lines
	default:
		b = p.latest
	}
	form.base, form.body = b.at, b.dict.Encode(nil, lines)
	return form.commit()
}

// unpacker keeps the bases that a volume's readers have needed.
type unpacker struct {
	dicts sync.Map // of commitSeq to *s2.Dict
}

// unpack returns the commit at as it was before it was packed. get returns an
// earlier commit, as it is stored.
func (u *unpacker) unpack(commit []byte, at commitSeq, get func(commitSeq) ([]byte, error)) ([]byte, error) {
	p, isPacked := parsePacked(commit)
	switch {
	case !isPacked:
		return commit, nil
	case p.base == 0:
		u.dicts.Store(at, dictOf(p.body))
		return p.body, nil
	}
	if _, known := u.dicts.Load(p.base); !known && p.base < at {
		stored, err := get(p.base)
		if err == nil {
			_, err = u.unpack(stored, p.base, get)
		}
		if err != nil {
			return nil, err
		}
	}
	found, _ := u.dicts.Load(p.base)
	dict, _ := found.(*s2.Dict)
	if size, err := s2.DecodedLen(p.body); dict == nil || err != nil || size > maxPlain {
		return nil, errBadCommit
	}
	lines, err := dict.Decode(nil, p.body)
	if err != nil {
		return nil, errBadCommit
	}
	return lines, nil
}
