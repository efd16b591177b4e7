package console

import (
	"github.com/agent-authority/authority/internal/conn/askview"
)

// shortBody is the most lines of a call that leave its reasons in sight. They
// follow it, so that they cannot push it off the screen; a longer call has the
// first of them above it.
const shortBody = 5

// factIndent is the room for the names "from", "in", "it" and "why".
const factIndent = 6

// page is one ask, laid out to be scrolled through.
type page struct {
	ask  *waiting
	view askview.View

	width, height int
	rows          []row
	top           int
	// callEnds is the row after the last of the call itself.
	callEnds int
	// seen counts the rows, from the first and without a gap, that have been on
	// the screen.
	seen int
}

// row is painted only when it is shown: a command may have thousands.
type row struct {
	margin, text string
	tone         tone
}

func newPage(ask *waiting) *page { return &page{ask: ask, view: askview.Of(ask.OpenAsk)} }

// fit brings the page up to date with its room and its scrolling.
func (p *page) fit(width, height int) {
	if width != p.width {
		read := p.rows != nil && p.unseen() == 0
		p.width, p.rows, p.seen = width, nil, 0
		if p.layOut(); read {
			p.seen = len(p.rows)
		}
	}
	p.height = height
	p.top = max(min(p.top, len(p.rows)-height), 0)
	if p.top <= p.seen {
		p.seen = max(p.seen, min(p.top+height, len(p.rows)))
	}
}

func (p *page) unseen() int { return max(p.callEnds-p.seen, 0) }

func (p *page) below() int { return max(len(p.rows)-p.top-p.height, 0) }

func (p *page) layOut() {
	v := p.view
	fact := func(name string, t tone, texts ...string) {
		for _, text := range texts {
			if text != "" {
				p.add(pad(" "+name, factIndent), pad("", factIndent), t, text)
			}
		}
	}
	fact("from", plain, v.Who)
	fact("in", plain, v.Folder)
	does, why := v.Does, v.Why
	if len(v.Body) > shortBody && len(does) > 0 {
		fact("it", plain, does[0])
		does = does[1:]
	}
	if len(v.Body) > shortBody && len(why) > 0 {
		fact("why", plain, why[0])
		why = why[1:]
	}
	fact("!", caution, v.Warnings...)
	p.rows = append(p.rows, row{})
	tones := map[askview.Kind]tone{askview.Text: strong, askview.Label: strong, askview.Added: good, askview.Removed: bad, askview.Note: faint}
	for _, line := range v.Body {
		p.add(" "+line.Kind.Mark()+" ", " ↪ ", tones[line.Kind], line.Text)
	}
	p.callEnds = len(p.rows)
	if len(does)+len(why) > 0 {
		p.rows = append(p.rows, row{})
		fact("it", plain, does...)
		fact("why", plain, why...)
	}
}

func (p *page) add(margin, continued string, t tone, text string) {
	for _, part := range wrap(text, p.width-cells(margin)-1) {
		p.rows = append(p.rows, row{margin, part, t})
		margin = continued
	}
}

func (p *page) visible() []string {
	var shown []string
	for _, r := range p.rows[p.top:min(p.top+p.height, len(p.rows))] {
		margin := r.tone
		if margin == plain || margin == strong {
			margin = faint
		}
		shown = append(shown, margin.paint(r.margin)+r.tone.paint(r.text))
	}
	return shown
}
