package schedule

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/belay-host/belay/tool"
)

// timetable is a cron line in a time zone.
type timetable struct {
	spec cron.SpecSchedule
	zone *time.Location
}

// parseTimetable reads five cron fields, or a word such as @daily. An empty
// zone is the host's.
func parseTimetable(line, zone string) (timetable, error) {
	const forms = `Write minute, hour, day, month and weekday, such as "30 9 * * mon-fri", or @hourly, @daily, @weekly or @monthly.`
	fields := strings.Fields(strings.ToLower(strings.Trim(line, ` "'`)))
	if len(line) > 200 || len(fields) == 0 || strings.Contains(line, "=") || fields[0] == "@every" {
		return timetable{}, tool.Fail("bad_schedule", "%.60q is no cron line. %s", line, forms)
	}
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	spec, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return timetable{}, tool.Fail("bad_schedule", "%.60q is no cron line (%v). %s", line, err, forms)
	}
	t := timetable{spec: *spec, zone: time.Local}
	if zone != "" {
		if t.zone, err = time.LoadLocation(zone); err != nil {
			return timetable{}, tool.Fail("bad_schedule", "%.60q is no time zone. Name one such as Europe/Berlin or UTC.", zone)
		}
	}
	if t.next(time.Unix(0, 0)).IsZero() {
		return timetable{}, tool.Fail("bad_schedule", "%.60q names a day that never comes. Check its day and month.", line)
	}
	return t, nil
}

// sundayAsZero rewrites the 7 that most crons also take for Sunday.
func sundayAsZero(weekdays string) string {
	parts := strings.Split(weekdays, ",")
	for i, part := range parts {
		if from, ok := strings.CutSuffix(strings.Replace(part, "-sun", "-7", 1), "-7"); ok {
			parts[i] = from + "-6,0"
		} else if part == "7" {
			parts[i] = "0"
		}
	}
	return strings.Join(parts, ",")
}

// next returns the first time after t at which the line is due.
//
// A line that names its hours follows the clock on the wall: a time that
// daylight saving skips is due when the gap ends, and one that comes twice is
// due the first time. A line for every hour follows elapsed time.
func (t timetable) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	spec := t.spec
	if spec.Hour&everyHour == everyHour {
		spec.Location = t.zone
		return spec.Next(after)
	}
	spec.Location = time.UTC
	for wall := spec.Next(onTheWall(after.In(t.zone))); !wall.IsZero(); wall = spec.Next(wall) {
		if due := t.instant(wall); due.After(after) {
			return due
		}
	}
	return time.Time{}
}

// onTheWall returns what a clock shows at t, as if it were UTC.
func onTheWall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant returns the first moment at which the clock shows wall or later.
func (t timetable) instant(wall time.Time) time.Time {
	for probe := wall.Add(-24 * time.Hour).In(t.zone); ; {
		_, offset := probe.Zone()
		start, end := probe.ZoneBounds()
		at := wall.Add(-time.Duration(offset) * time.Second).In(t.zone)
		switch {
		case !start.IsZero() && at.Before(start):
			return start
		case end.IsZero() || at.Before(end):
			return at
		}
		probe = end
	}
}
