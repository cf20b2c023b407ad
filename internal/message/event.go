package message

import "strings"

// FitEvent cuts a text to the length that an Event takes, which is enough for a condition too.
func FitEvent(text string) string {
	const limit, ellipsis = 1024, "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
