package export

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/story"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/events"
)

// The header starts with a byte order mark, without which Excel does not read UTF-8.
const header = "\uFEFFseq,at,waited_ms,id,principal,session,parent,agent,host,machine,cwd,tool,call," +
	"result,resolution,by,surface,pattern,origin,reason,policy,redacted"

// Table writes one CSV row for each decision that filter chooses. If the log is
// damaged it writes those before the damage, and says so in the Result.
func Table(ctx context.Context, log *source.Log, filter logview.Filter, w io.Writer) (Result, error) {
	out := bufio.NewWriter(w)
	_, _ = out.WriteString(header + "\r\n") // a bufio.Writer keeps its first error
	var result Result
	var teller story.Teller
	end, err := log.Scan(ctx, func(e *events.Event) error {
		s, chosen := teller.Add(e), filter.Match(e)
		if !chosen || e.Type != events.TypeDecisionMade || s == nil || s.Decision == nil {
			return nil
		}
		result.Calls++
		_, err := out.WriteString(row(s) + "\r\n")
		return err
	})
	result.Events, result.Head, result.Partial = end.Head.Seq, end.Head, end.Closing != nil && end.Closing.Partial
	if source.IsDamage(err) && log.Kind == source.FromStore {
		result.Partial, result.Problem = true, err.Error()
	} else if err != nil {
		return result, err
	}
	return result, out.Flush()
}

func row(s *story.Story) string {
	d, call := s.Decision, s.Summary
	if command := s.Input.Text("command"); s.Tool == "bash" && command != "" {
		call = command
	}
	cells := []string{strconv.FormatUint(uint64(d.Seq), 10), d.At.Format(time.RFC3339Nano), strconv.FormatInt(d.WaitedMS, 10)}
	for _, text := range []string{
		string(s.ID), string(s.Principal), string(s.Session), string(s.Parent), s.Agent, s.Host, s.Machine, s.CWD, s.Tool, call,
		d.Result.String(), string(d.Resolution), string(d.By), string(d.Surface), d.Pattern, string(d.Origin), d.Reason, string(s.Policy.Digest),
	} {
		cells = append(cells, textCell(text))
	}
	return strings.Join(append(cells, strconv.FormatBool(s.Redacted)), ",")
}

// maxCell is within the 32,767 UTF-16 units that Excel keeps in a cell.
const maxCell = 16000

var (
	// interpreted matches what a spreadsheet takes for a formula, a number, a
	// date or a truth value, and a leading apostrophe, which it would drop.
	interpreted = regexp.MustCompile(`(?i)^\s*([=+\-@'＝＋－＠]|[\d.,:/($][\d\s.,:/()%$e+\-]*$|(true|false)\s*$|#\w)`)
	// splitFormula matches where a spreadsheet that splits at semicolons, as
	// many locales do whatever the quotes, would start a formula.
	splitFormula = regexp.MustCompile(`;("*[=+\-@])`)
)

// textCell returns a quoted cell, on one line, that stays text: an apostrophe
// goes before whatever would not. encoding/csv cannot be made to quote always.
func textCell(text string) string {
	if text = visible.Clip(visible.Line(text), maxCell); interpreted.MatchString(text) {
		text = "'" + text
	}
	if strings.Contains(text, ";") {
		text = splitFormula.ReplaceAllString(text, ";'$1")
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
