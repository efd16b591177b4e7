package chain

import "testing"

func TestAReasonLosesWhatItQuotesOfAPrompt(t *testing.T) {
	prompts := []string{"Push it, when the tests pass!", "请在测试通过之后推送main分支", "yes", "ship everything", "?!?!?!?!?!?!?!"}
	for reason, want := range map[string]string{
		`They said "push it when the tests pass", so yes.`: `They said "[the user's words]", so yes.`,
		"用户说在测试通过之后推送，所以可以。":                               "用户说[the user's words]，所以可以。",
		"Asked to *Ship everything*":                       "Asked to *[the user's words]*",
		"The tests pass.\n测试 ok":                           "The tests pass.\n测试 ok",
	} {
		if got := withoutQuotes(reason, prompts); got != want {
			t.Errorf("%q became %q, not %q", reason, got, want)
		}
	}
}
