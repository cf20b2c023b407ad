// Package message words what the programs tell people: warnings, hints for a typo, and text that
// is safe in a terminal or a shell.
package message

import (
	"fmt"
	"slices"
	"strings"
)

// maxEdits stops long words that share a prefix, as label keys do, from passing for each other.
const maxEdits = 3

// Closest returns the candidate that is fewest edits from word, ignoring case, if any is near
// enough to be a typo. Ties go to word itself, then to the first in byte order, so the order of
// the candidates does not matter.
func Closest(word string, candidates []string) (string, bool) {
	if slices.Contains(candidates, word) {
		return word, true
	}
	typed := []rune(strings.ToLower(word))
	fewest := allowedEdits(len(typed))
	best, found := "", false
	for _, candidate := range candidates {
		meant := []rune(strings.ToLower(candidate))
		if max(len(typed)-len(meant), len(meant)-len(typed)) > fewest {
			continue
		}
		edits := distance(typed, meant)
		if edits < fewest || edits == fewest && (!found || candidate < best) {
			best, fewest, found = candidate, edits, true
		}
	}
	return best, found
}

// Hint returns `; did you mean "x"?` to append to a message about word, or "" where no candidate
// is near or word is one of them.
func Hint(word string, candidates []string) string {
	meant, found := Closest(word, candidates)
	if !found || meant == word {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", meant)
}

func allowedEdits(length int) int {
	return min(length/3, maxEdits)
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b []rune) int {
	beforeLast, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			substitute := last[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], beforeLast[j-1]+1)
			}
		}
		beforeLast, last, row = last, row, beforeLast
	}
	return last[len(b)]
}
