package protocol

import (
	"slices"
	"strings"
)

// Anyone stands for every operator among the names of Approvers.
const Anyone Principal = "*"

// Approvers is whose allow counts under one rule of the managed file.
type Approvers struct {
	// Names are people, or operators. With none, it is the full operators.
	Names []Principal `json:"names,omitempty"`
	// SecondPerson leaves out the person whose agent asks.
	SecondPerson bool `json:"second_person,omitempty"`
}

// Equal reports whether a and b are written alike.
func (a Approvers) Equal(b Approvers) bool {
	return a.SecondPerson == b.SecondPerson && slices.Equal(a.Names, b.Names)
}

func (a Approvers) String() string {
	who := AnyOf(a.Names)
	if who == "" {
		who = "a lead"
	} else if slices.Contains(a.Names, Anyone) {
		who = "anyone"
	}
	if a.SecondPerson {
		who += " (not the person whose agent asks)"
	}
	return who
}

// AllOf words the approvers of several rules, all of which one person must be among.
func AllOf(rules []Approvers) string {
	texts := make([]string, len(rules))
	for i, rule := range rules {
		texts[i] = rule.String()
	}
	return strings.Join(texts, ", who must also be ")
}

// AnyOf words a choice of people: "dev2 or lead".
func AnyOf(names []Principal) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, " or ")
}
