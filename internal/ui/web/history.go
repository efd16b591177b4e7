package web

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ui/web/timeline"
)

const (
	// maxSearchBytes bounds the work of a search, which grows with its words.
	maxSearchBytes = 300
	// lastMillisecond is late in the year 9999, the last that JSON can hold.
	lastMillisecond = 253_400_000_000_000
)

func (s *Server) query(w http.ResponseWriter, r *http.Request) {
	q, err := parseQuery(r.URL.Query())
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	reply(w, s.timeline.Query(q, time.Now()), nil)
}

func parseQuery(values url.Values) (timeline.Query, error) {
	var faults []error
	number := func(name string, least, most int64) int64 {
		n, err := strconv.ParseInt(values.Get(name), 10, 64)
		if values.Get(name) != "" && (err != nil || n < least || n > most) {
			faults = append(faults, fmt.Errorf("%s: want a whole number from %d to %d", name, least, most))
		}
		return n
	}
	moment := func(name string) time.Time {
		if ms := number(name, 0, lastMillisecond); ms != 0 {
			return time.UnixMilli(ms)
		}
		return time.Time{}
	}
	q := timeline.Query{
		Since: moment("since"), Until: moment("until"), Before: events.Seq(number("before", 0, math.MaxInt64)),
		Search: values.Get("search"), Outcome: timeline.ResolutionGroup(values.Get("outcome")), Rule: values.Get("rule"),
	}
	q.Zone, _ = time.LoadLocation(values.Get("zone")) // a browser may know no zone, or a newer one
	if q.Outcome != "" && !slices.Contains(timeline.Outcomes[:], q.Outcome) {
		faults = append(faults, fmt.Errorf("outcome: want one of %v", timeline.Outcomes))
	}
	if len(q.Search) > maxSearchBytes {
		faults = append(faults, fmt.Errorf("the search is over the limit of %d bytes", maxSearchBytes))
	}
	return q, errors.Join(faults...)
}

func (s *Server) explain(w http.ResponseWriter, r *http.Request) {
	seq, err := strconv.ParseUint(r.PathValue("seq"), 10, 64)
	if err != nil {
		refuse(w, http.StatusBadRequest, "a decision is named by the number of its event")
		return
	}
	explanation, err := s.timeline.Explain(r.Context(), events.Seq(seq))
	reply(w, explanation, err)
}
