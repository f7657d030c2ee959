package sdk

import (
	"fmt"
	"slices"
	"strings"
)

// ParseLabelSelector reads a selector as kubectl takes it, such as "tier=batch,zone in (a,b),!gpu".
func ParseLabelSelector(text string) (LabelSelector, error) {
	var selector LabelSelector
	if strings.TrimSpace(text) == "" {
		return selector, nil
	}
	for _, term := range splitTerms(text) {
		requirement, ok := parseRequirement(strings.TrimSpace(term))
		if !ok {
			return LabelSelector{}, fmt.Errorf("%q is not a label selector", term)
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	return selector, nil
}

// Matches reports whether an object with these labels is selected. An empty selector matches everything.
func (s LabelSelector) Matches(labels map[string]string) bool {
	for key, wanted := range s.MatchLabels {
		if value, has := labels[key]; !has || value != wanted {
			return false
		}
	}
	return !slices.ContainsFunc(s.MatchExpressions, func(r Requirement) bool { return !r.matches(labels) })
}

// Text writes the selector for [Query.Labels]. It refuses a key or a value that would change the selector's meaning.
func (s LabelSelector) Text() (string, error) {
	requirements := slices.Clone(s.MatchExpressions)
	for key, value := range s.MatchLabels {
		requirements = append(requirements, Requirement{Key: key, Operator: OperatorIn, Values: []string{value}})
	}
	var terms []string
	for _, r := range requirements {
		if !r.isValid() {
			return "", fmt.Errorf("%q %s %q is not a valid label requirement", r.Key, r.Operator, r.Values)
		}
		switch r.Operator {
		case OperatorExists:
			terms = append(terms, r.Key)
		case OperatorDoesNotExist:
			terms = append(terms, "!"+r.Key)
		default:
			terms = append(terms, r.Key+" "+strings.ToLower(string(r.Operator))+" ("+strings.Join(r.Values, ",")+")")
		}
	}
	slices.Sort(terms)
	return strings.Join(terms, ","), nil
}

func (r Requirement) matches(labels map[string]string) bool {
	value, has := labels[r.Key]
	switch r.Operator {
	case OperatorIn:
		return has && slices.Contains(r.Values, value)
	case OperatorNotIn:
		return !has || !slices.Contains(r.Values, value)
	case OperatorExists:
		return has
	case OperatorDoesNotExist:
		return !has
	}
	return false
}

// splitTerms splits at the commas that are outside parentheses.
func splitTerms(text string) []string {
	var terms []string
	start, inList := 0, false
	for index, character := range text {
		inList = character == '(' || inList && character != ')'
		if character == ',' && !inList {
			terms, start = append(terms, text[start:index]), index+1
		}
	}
	return append(terms, text[start:])
}

func parseRequirement(term string) (Requirement, bool) {
	r := Requirement{Key: term, Operator: OperatorExists}
	if head, list, found := strings.Cut(term, "("); found {
		key, word, _ := strings.Cut(head, " ")
		list, isClosed := strings.CutSuffix(list, ")")
		if !isClosed {
			return r, false
		}
		operator := map[string]Operator{"in": OperatorIn, "notin": OperatorNotIn}[strings.TrimSpace(word)]
		r = Requirement{Key: key, Operator: operator, Values: strings.Split(list, ",")}
	} else if key, value, found := strings.Cut(term, "!="); found {
		r = Requirement{Key: key, Operator: OperatorNotIn, Values: []string{value}}
	} else if key, value, found := strings.Cut(term, "="); found {
		r = Requirement{Key: key, Operator: OperatorIn, Values: []string{strings.TrimPrefix(value, "=")}}
	} else if key, found := strings.CutPrefix(term, "!"); found {
		r = Requirement{Key: key, Operator: OperatorDoesNotExist}
	}
	r.Key = strings.TrimSpace(r.Key)
	for index, value := range r.Values {
		r.Values[index] = strings.TrimSpace(value)
	}
	return r, r.isValid()
}

func (r Requirement) isValid() bool {
	prefix, name, hasPrefix := strings.Cut(r.Key, "/")
	isKey := hasPrefix && isWord(prefix, 253) && isWord(name, 63) || isWord(r.Key, 63)
	isBadValue := func(value string) bool { return value != "" && !isWord(value, 63) }
	switch r.Operator {
	case OperatorIn, OperatorNotIn:
		return isKey && len(r.Values) > 0 && !slices.ContainsFunc(r.Values, isBadValue)
	case OperatorExists, OperatorDoesNotExist:
		return isKey && len(r.Values) == 0
	}
	return false
}

func isWord(text string, maxLength int) bool {
	for index, c := range []byte(text) {
		isInside := index > 0 && index < len(text)-1
		isAlphanumeric := '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !isAlphanumeric && !(isInside && (c == '-' || c == '_' || c == '.')) {
			return false
		}
	}
	return text != "" && len(text) <= maxLength
}
