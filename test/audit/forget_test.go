package audit_test

import (
	"crypto/ed25519"
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/replay"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/summary"
	"github.com/agent-authority/authority/internal/audit/verify"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

// startAfter returns the log.start for the first events of log.
func startAfter(log []events.Verified, count int, key ed25519.PrivateKey) events.Verified {
	state := projection.New()
	for _, e := range log[:count] {
		_ = state.Apply(e)
	}
	return must(events.Start(key, realm, &log[count-1].Event, must(state.Statement())))
}

func without(log []events.Verified, chosen func(*events.Event) bool) []events.Verified {
	log = slices.Clone(log)
	for i := range log {
		if chosen(&log[i].Event) {
			log[i].Line = events.Erase(log[i].Line)
		}
	}
	return log
}

func TestMissingDataNeedsAnErasureThatNamesIt(t *testing.T) {
	t.Parallel()
	h := newHistory(t, askAll)
	h.run("make one", "make two")
	one, two := h.log[len(h.log)-3], h.log[len(h.log)-1]
	h.export()
	early := len(h.log)
	h.do(decide.Erase{By: h.principal(protocol.LocalOperator), LogErased: events.LogErased{Sessions: []events.SessionRef{{Principal: "other", ID: "s"}}, Calls: []protocol.IntentID{one.Intent}}})
	h.do(decide.Erase{By: h.principal(protocol.LocalOperator), LogErased: events.LogErased{Owners: []protocol.Principal{"other"}}})
	h.export()
	blank := func(log []events.Verified, seq events.Seq) string {
		return exportOf(without(log, func(e *events.Event) bool { return e.Seq == seq }))
	}
	none := verify.Pins{}
	wantFirstBad(t, "erased", blank(h.log, one.Seq), none, 0)
	wantFirstBad(t, "another call", blank(h.log, two.Seq), none, int(two.Seq))
	wantFirstBad(t, "cut before the erasure", blank(h.log[:early], one.Seq), none, int(one.Seq))
	wantFirstBad(t, "a wrong digest", strings.Replace(blank(h.log, one.Seq), `{"erased":"`, `{"erased":"0`, 1), none, int(one.Seq))
	for _, e := range h.log {
		if !e.Erasable() {
			wantFirstBad(t, string(e.Type), blank(h.log, e.Seq), none, int(e.Seq))
		}
	}

	h.do(decide.Erase{By: h.principal(protocol.LocalOperator), LogErased: events.LogErased{Owners: []protocol.Principal{protocol.LocalAgent}}})
	h.run("make later")
	later := h.log[len(h.log)-1].Seq
	h.export()
	wantFirstBad(t, "a call after the erasure", blank(h.log, later), none, int(later))
}

func TestALostHeadIsNeverTakenForRetention(t *testing.T) {
	t.Parallel()
	h := newHistory(t, askAll)
	h.run("make one", "make two", "make three")
	cut := len(h.log) - 2
	start := startAfter(h.log, cut, signingKey)
	h.export()
	early := len(h.log)
	h.do(decide.Drop(events.Dropped(&start.Event)))
	h.export()
	from := func(start events.Verified, end int) string {
		return exportOf(append([]events.Verified{start}, h.log[start.Seq:end]...))
	}
	pin, all := verify.Pins{Key: events.PublicKeyOf(signingKey)}, len(h.log)
	if got := must(verify.Run(t.Context(), open(t, from(start, all)), pin)); int(got.From.Seq) != cut || int(got.Events) != all-cut {
		t.Errorf("retention: %+v", got)
	}
	wantFirstBad(t, "no start", exportOf(h.log[cut:]), pin, 1)
	wantFirstBad(t, "no drop", from(start, early), pin, 1)
	wantFirstBad(t, "a later start", from(startAfter(h.log, cut+2, signingKey), all), pin, 1)
	wantFirstBad(t, "another's start", from(startAfter(h.log, cut, otherKey), all), pin, 1)
	wantFirstBad(t, "another state", strings.Replace(from(start, all), `"role":"link"`, `"role":"operator"`, 1), pin, 1)
	wantFirstBad(t, "a head that is dropped", from(start, all), verify.Pins{Head: h.log[1].Head()}, 2)
	wantFirstBad(t, "the head at the start", from(start, all), verify.Pins{Head: start.Head()}, 0)
	wantFirstBad(t, "a gap before the start", exportOf(slices.Concat(h.log[:cut-1], []events.Verified{start}, h.log[cut:])), pin, cut)
	joined := func(start events.Verified) string {
		return exportOf(slices.Concat(h.log[:cut], []events.Verified{start}, h.log[cut:]))
	}
	wantFirstBad(t, "an archive and an export", joined(start), pin, 0)
	wantFirstBad(t, "a start that was put in", joined(startAfter(h.log, cut, otherKey)), pin, cut)
}

func TestAPartialExportThatLostItsDropAndErasureVerifiesOnceRestored(t *testing.T) {
	t.Parallel()
	h := newHistory(t, askAll)
	h.run("make one", "make two")
	cut, last := len(h.log)-2, h.log[len(h.log)-1]
	log := append([]events.Verified{startAfter(h.log, cut, signingKey)}, without(h.log[cut:], (*events.Event).Erasable)...)
	closing := source.Closing{Events: last.Seq, Hash: last.Hash, Partial: true, Checkpoint: new(events.Sign(signingKey, realm, last.Head(), source.AtPartial))}
	body, _, _ := strings.Cut(exportOf(log), `{"type":"export.end"`)
	b := testbed.New(t)
	b.Write(b.Dir+"/log.jsonl", body+string(closing.Line()))
	b.Run("restore", b.Dir+"/log.jsonl")
	wantText(t, b.Run("audit", "verify"), "vouched from", "the data of 2 events, by 1 logged erasure")
}

func TestASessionThatBeganBeforeTheStartIsSummedUp(t *testing.T) {
	t.Parallel()
	h := newHistory(t, askAll)
	h.run("make one", "make two")
	cut := len(h.log) - 2
	sum, list := summary.Of(h.log[cut].Session), summary.Sessions{}
	for _, e := range append([]events.Verified{startAfter(h.log, cut, signingKey)}, h.log[cut:]...) {
		sum.Add(&e.Event)
		list.Add(&e.Event)
	}
	if sum.OpenedAt.IsZero() || sum.Calls != 1 || len(list.All) != 1 || list.All[0].Calls != 1 {
		t.Errorf("%+v, among %+v", sum, list.All)
	}
}

func TestRandomHistoriesReplayFromAStartAndWithErasures(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		h := randomHistory(t, seed)
		erasure := events.LogErased{Sessions: []events.SessionRef{{Principal: protocol.LocalAgent, ID: sessions[seed%4]}}}
		h.do(decide.Erase{By: h.principal(protocol.LocalOperator), LogErased: erasure})
		log, cut := without(h.log, func(e *events.Event) bool { return e.Erasable() && erasure.Covers(e.Subject) }), len(h.log)/3
		log = append([]events.Verified{startAfter(h.log, cut, signingKey)}, log[cut:]...)
		if got := must(replay.Check(t.Context(), open(t, exportOf(log)), logview.Filter{})); got.Changed != 0 || got.Agreed <= got.Uncertain {
			t.Errorf("seed %d: %+v", seed, got)
		}
	}
}
