package profile

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/belay-host/belay/browser"
)

// Refresh applies to a profile what a browser changed between two of its states,
// and reports whether that was anything. Only the changes count, so a run that
// still holds an old session does not undo what another run was given. A profile
// that the person has since deleted or saved again is left alone.
func (s *Store) Refresh(ctx context.Context, loaded Info, before, after browser.State) (Info, bool, error) {
	now := time.Now()
	before, after = loaded.Domains.Filter(before, now), loaded.Domains.Filter(after, now)
	if reflect.DeepEqual(merge(before, before, after), before) {
		return loaded, false, nil
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	r, found, err := s.rows.Get(ctx, loaded.Name)
	if err != nil || !found || !r.Saved.Equal(loaded.Saved) {
		return loaded, false, err
	}
	stored, err := s.Open(ctx, r.Name, now)
	if err != nil {
		return loaded, false, err
	}
	r.Refreshed = now
	info, err := s.seal(ctx, r.Info, r.Domains.Filter(merge(stored, before, after), now))
	return info, err == nil, err
}

func merge(stored, before, after browser.State) browser.State {
	origin := func(s browser.State, name string) browser.Origin {
		if i := slices.IndexFunc(s.Origins, func(o browser.Origin) bool { return o.Origin == name }); i >= 0 {
			return s.Origins[i]
		}
		return browser.Origin{}
	}
	merged := browser.State{Cookies: apply(stored.Cookies, before.Cookies, after.Cookies, func(c browser.Cookie) string { return c.Domain + " " + c.Path + " " + c.Name })}
	for _, o := range slices.Concat(stored.Origins, after.Origins) {
		if origin(merged, o.Origin).Origin == "" {
			s, b, a := origin(stored, o.Origin), origin(before, o.Origin), origin(after, o.Origin)
			merged.Origins = append(merged.Origins, browser.Origin{
				Origin:       o.Origin,
				LocalStorage: apply(s.LocalStorage, b.LocalStorage, a.LocalStorage, func(i browser.Item) string { return i.Name }),
				IndexedDB:    apply(s.IndexedDB, b.IndexedDB, a.IndexedDB, func(d browser.Database) string { return d.Name }),
			})
		}
	}
	return merged
}

// apply returns stored with what was added, changed and removed from before to after.
func apply[T any](stored, before, after []T, key func(T) string) (merged []T) {
	was, is := map[string]T{}, map[string]T{}
	for _, v := range before {
		was[key(v)] = v
	}
	for _, v := range after {
		is[key(v)] = v
	}
	changed := func(v T) bool { return !reflect.DeepEqual(was[key(v)], is[key(v)]) }
	for _, v := range stored {
		if !changed(v) {
			merged = append(merged, v)
		}
	}
	for _, v := range after {
		if changed(v) {
			merged = append(merged, v)
		}
	}
	return merged
}
