// Package span spells durations for people.
package span

import (
	"strings"
	"time"
)

// Text is [time.Duration.String] without the zero minutes and seconds at the end.
func Text(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// RoundUp returns d in whole seconds, and no shorter.
func RoundUp(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
