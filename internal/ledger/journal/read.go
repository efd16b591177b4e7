package journal

import (
	"bytes"
	"context"
	"slices"

	"github.com/agent-authority/authority/internal/events"
)

// Read returns the stored lines that follow the event after, each with a
// newline: at least one, and no more than maxBytes otherwise. It may return
// fewer than would fit. At the end of the log it returns none, and after itself.
// In place of events that were dropped it returns the log.start that stands for them.
// The caller must not change the lines, and checks their hashes if it cares.
func (j *Journal) Read(ctx context.Context, after events.Seq, maxBytes int) (lines []byte, through events.Seq, err error) {
	for {
		v := j.open.Load()
		if v == nil {
			return nil, after, nil
		}
		lines, through, err = v.read(ctx, after, maxBytes)
		if err != nil && j.open.Load() != v {
			continue // what it read from was swept meanwhile
		}
		if isLoss(err) {
			err = j.damage(after+1, err)
		}
		return lines, through, err
	}
}

func (v *volume) read(ctx context.Context, after events.Seq, maxBytes int) (lines []byte, through events.Seq, err error) {
	head, last := v.pages.end()
	if after >= head {
		return nil, after, nil
	}
	p, found := v.pages.find(after + 1)
	switch {
	case found:
	case after < v.through():
		p, err = v.loadSealed(ctx, after+1)
	default:
		var from commitSeq
		if from, err = v.locate(ctx, after+1, last); err == nil {
			p, err = v.load(ctx, after+1, from, last)
		}
	}
	if err != nil {
		return nil, after, err
	}
	if v.through() <= p.through() && p.through() < head {
		v.loadAhead(p, last)
	}
	lines, through = p.slice(after+1, maxBytes)
	return lines, through, nil
}

// loadSealed returns the segment that holds seq, as a page.
func (v *volume) loadSealed(ctx context.Context, seq events.Seq) (page, error) {
	lines, err := v.Lines(ctx, v.from(seq)[0])
	if err != nil {
		return page{}, err
	}
	// It is added to itself, and so not copied. The volume's first commit follows it.
	p := page{first: firstEvent(lines), lines: lines[:0]}
	if p.add(bytes.TrimSuffix(lines, newline)); !p.holds(seq) {
		return page{}, errBadSegment
	}
	v.pages.keep(p)
	return p, nil
}

// loadAhead has the page after p fetched while its reader is busy with p.
func (v *volume) loadAhead(p page, last commitSeq) {
	if _, found := v.pages.find(p.through() + 1); found {
		return
	}
	if done, _ := v.pages.claim(p.next); done != nil {
		go func() {
			defer done()
			// The reader meets any error when it asks for this page.
			_, _ = v.fetchPage(context.Background(), p.through()+1, p.next, last)
		}()
	}
}

// load returns the page that starts with the commit from, which holds seq.
func (v *volume) load(ctx context.Context, seq events.Seq, from, last commitSeq) (page, error) {
	for {
		if p, found := v.pages.find(seq); found {
			return p, nil
		}
		done, wait := v.pages.claim(from)
		if done != nil {
			defer done()
			return v.fetchPage(ctx, seq, from, last)
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return page{}, ctx.Err()
		}
	}
}

func (v *volume) fetchPage(ctx context.Context, seq events.Seq, from, last commitSeq) (page, error) {
	commits, err := v.fetch(ctx, from, last)
	for err == nil && from+commitSeq(len(commits)) <= last && !slices.ContainsFunc(commits, holdsEvents) {
		from += commitSeq(len(commits))
		commits, err = v.fetch(ctx, from, last)
	}
	if err != nil {
		return page{}, err
	}
	size := 0
	for _, commit := range commits {
		size += len(commit) + 1
	}
	p := page{first: firstEvent(commits[0]), lines: make([]byte, 0, size), next: from}
	for _, commit := range commits {
		p.add(commit)
	}
	if p.first == 0 || !p.holds(seq) {
		return page{}, errMissing
	}
	v.pages.keep(p)
	return p, nil
}

func holdsEvents(commit []byte) bool { return !isBarrier(commit) }

// locate returns the commit from which to read on to seq. An index would grow
// with the log, so a reader who does not go on from a kept page pays for a search.
func (v *volume) locate(ctx context.Context, seq events.Seq, last commitSeq) (commitSeq, error) {
	if before, found := v.pages.find(seq - 1); found && before.through() == seq-1 {
		return before.next, nil
	}
	return v.search(ctx, seq, last)
}

// search returns the commit that holds seq.
func (v *volume) search(ctx context.Context, seq events.Seq, last commitSeq) (commitSeq, error) {
	// Event n is in commit n at the latest, unless barriers have come between.
	low, high := commitSeq(1), min(last, commitSeq(seq))
	if high < last {
		commit, err := v.getStored(ctx, high)
		if err != nil {
			return 0, err
		}
		if firstEvent(commit)+countEvents(commit) <= seq {
			low, high = high+1, last
		}
	}
	for low < high {
		middle := high - (high-low)/2
		commit, err := v.getStored(ctx, middle)
		if err != nil {
			return 0, err
		}
		if firstEvent(commit) <= seq {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low, nil
}
