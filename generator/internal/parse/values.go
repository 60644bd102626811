package parse

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// maxRateCalls bounds a rate, since the store keeps the time of each call.
const maxRateCalls = 10_000

var units = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hour": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour,
}

// period reads the span of a rate or a budget. It is zero if the text is none.
func period(text string) time.Duration { return cmp.Or(units[text], durationWithDays(text)) }

var leadingDays = regexp.MustCompile(`^([0-9]{1,5})d([0-9].*)?$`)

// durationWithDays also reads 7d and 1d12h. It is zero if the text is no duration.
func durationWithDays(text string) time.Duration {
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1]) // it is a few digits
		text = strconv.Itoa(24*days) + "h" + match[2]
	}
	duration, _ := time.ParseDuration(text)
	return duration
}

// lifetime reads the value of a for=.
func (p *parser) lifetime(value model.Ref) time.Duration {
	lifetime := durationWithDays(value.Name)
	if value.Name != "" && lifetime < time.Millisecond {
		p.problems.Errorf(value.Pos, "bad span %q; write a millisecond or more, with its unit, as in 90s, 15m, 1h30m or 7d", value.Name)
	}
	return lifetime
}

func (p *parser) timeout(value model.Ref) time.Duration {
	timeout, err := time.ParseDuration(value.Name)
	if value.Name != "" && (err != nil || timeout < time.Millisecond) {
		p.problems.Errorf(value.Pos, "bad timeout %q; write a millisecond or more, with its unit, as in 5s or 1m30s", value.Name)
	}
	return timeout
}

func (p *parser) rate(value model.Ref) model.Rate {
	count, span, _ := strings.Cut(value.Name, "/")
	calls, err := strconv.Atoi(count)
	per := period(span)
	if value.Name != "" && (err != nil || calls < 1 || calls > maxRateCalls || per < time.Millisecond) {
		p.problems.Errorf(value.Pos, "bad rate %q; write 1 to %d calls per s, m, h, d or span, as in 5/m or 20/10m", value.Name, maxRateCalls)
	}
	return model.Rate{Calls: calls, Per: per}
}

// scopeToken is RFC 6749's syntax of a scope.
var scopeToken = regexp.MustCompile(`^[!#-\[\]-~]+$`)

func (p *parser) scopes(refs []model.Ref) []model.Ref {
	for _, ref := range refs {
		if !scopeToken.MatchString(ref.Name) {
			p.problems.Errorf(ref.Pos, "no token can hold the scope %q; use ASCII, with commas between scopes", ref.Name)
		}
	}
	return refs
}
