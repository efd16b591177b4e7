package creds

import (
	"slices"
	"strings"
	"testing"
)

func TestACodeSurvivesChat(t *testing.T) {
	t.Parallel()
	// Each length of name ends the code at another place in a group of base32.
	for _, person := range []Invitation{{Person: "a"}, {Person: "ab"}, {Person: "abc"}, {Person: "abcd"}, {Person: "Ab_d-"}} {
		person.File = File{Realm: "default", Addresses: []string{"tls://host:4222", "tls://[::1]:1"}, Fingerprint: strings.Repeat("ab", 32), LifeMS: 9}
		secret := NewSecret()
		seed, _, _ := secret.Key()
		code, err := secret.Code(person)
		if err != nil {
			t.Fatal(err)
		}
		for _, pasted := range []string{
			code, " '" + code + "'\n", "“" + code + "”.", "```\nauthority join " + code + "\n```", strings.ToUpper(code),
			code[:4] + "\u200b" + code[4:40] + "-\r\n> " + code[40:], "run `authority join " + code + "` by 10, thanks",
		} {
			got, err := ReadCode(pasted)
			if err != nil || got.Person != person.Person || got.Seed != seed || got.LifeMS != 9 || got.Realm != "default" ||
				got.Fingerprint != person.Fingerprint || !slices.Equal(got.Addresses, person.Addresses) {
				t.Errorf("%q reads as %+v, %v", pasted, got, err)
			}
		}
		for i := range len(code) - 1 { // the last letter has bits to spare
			for _, damaged := range []string{code[:i], code[:i] + map[bool]string{true: "b", false: "a"}[code[i] == 'a'] + code[i+1:]} {
				if _, err := ReadCode(damaged); err == nil || strings.Contains(err.Error(), code[9:20]) {
					t.Errorf("%q reads with the error %v", damaged, err)
				}
			}
		}
	}
}
