package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/belay-host/belay/tool"
)

func TestDaylightSavingAndWeekdays(t *testing.T) {
	for _, c := range [][4]string{
		{"30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "29 03:00 CEST, 30 02:30 CEST, 31 02:30 CEST"},
		{"0,30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "29 03:00 CEST, 30 02:00 CEST, 30 02:30 CEST"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z", "25 02:30 CEST, 26 02:30 CET, 27 02:30 CET"},
		{"30 1 * * *", "America/New_York", "2026-11-01T06:00:00Z", "02 01:30 EST, 03 01:30 EST, 04 01:30 EST"},
		{"30 * * * *", "Europe/Berlin", "2026-10-25T00:00:00Z", "25 02:30 CEST, 25 02:30 CET, 25 03:30 CET"},
		{"@Daily", "America/Santiago", "2026-09-05T12:00:00Z", "06 01:00 -03, 07 00:00 -03, 08 00:00 -03"},
		{"0 9 * * 6-7", "UTC", "2026-06-01T00:00:00Z", "06 09:00 UTC, 07 09:00 UTC, 13 09:00 UTC"},
		{" 0  9 * JUN Sat-Sun", "UTC", "2026-06-01T00:00:00Z", "06 09:00 UTC, 07 09:00 UTC, 13 09:00 UTC"},
	} {
		table, err := parseTimetable(c[0], c[1])
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.RFC3339, c[2])
		var got []string
		for range 3 {
			at = table.next(at)
			got = append(got, at.In(table.zone).Format("02 15:04 MST"))
		}
		if strings.Join(got, ", ") != c[3] {
			t.Errorf("%q in %s: got %v, want %s", c[0], c[1], got, c[3])
		}
	}
}

func FuzzTimetable(f *testing.F) {
	for _, seed := range []string{"* * * * *", "", "TZ=x", "@every 1s", "0 0 30 2 *", "0 0 * * * *", "61 * * * *", "*/0 * * * 7"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		table, err := parseTimetable(line, "Europe/Berlin")
		if now := time.Unix(1.8e9, 0); err != nil && tool.Reason(err) != "bad_schedule" || err == nil && !table.next(now).After(now) {
			t.Fatalf("%q: %v", line, err)
		}
	})
}
