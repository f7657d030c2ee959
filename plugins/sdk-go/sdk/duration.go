package sdk

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// DurationOf writes a length of time as the contract takes it, in whole milliseconds.
func DurationOf(length time.Duration) Duration {
	return Duration(max(length, 0).Truncate(time.Millisecond).String())
}

// Parse reads a duration such as 90s, 1h30m, 2d or a number of seconds. An empty one is zero.
func (v Duration) Parse() (time.Duration, error) {
	text := strings.TrimSpace(string(v))
	if strings.Trim(text, "0123456789") == "" {
		text = "0" + text + "s"
	}
	if days, rest, found := strings.Cut(text, "d"); found {
		if count, err := strconv.ParseUint(days, 10, 32); err == nil {
			text = strconv.FormatUint(count*24, 10) + "h" + rest
		}
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 {
		return 0, fmt.Errorf("%q is not a duration; write it like 30s, 10m or 1h30m", string(v))
	}
	return length, nil
}
