package capability

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// reader returns the job that reads the write back, or nil.
func (j *job) reader() *job {
	if j.Readback == nil {
		return nil
	}
	args, err := j.values.Object(j.Readback.Args)
	if err != nil {
		return nil
	}
	reader, err := j.with(offer{Capability: j.Connector.Find(j.Readback.Capability), name: j.Readback.Capability}, args)
	if err != nil {
		return nil
	}
	reader.firstPage = true
	return reader
}

// look returns what the readback shows now, or nil if it cannot be had. The
// agent sees none of what it read.
func (j *job) look(ctx context.Context) *connector.Sighting {
	reader := j.reader()
	if reader == nil {
		return nil
	}
	result, choice, err := reader.fetch(ctx)
	var seen *connector.Sighting
	if err == nil {
		seen = j.Readback.Look(result, j.values)
	}
	data := event.Readback{Capability: reader.name, Rung: choice.Rung, Found: seen}
	if j.step != nil {
		err = j.step.Record(ctx, data)
	} else {
		err = j.run.Record(ctx, data)
	}
	if err != nil {
		return nil
	}
	return seen
}

// shows says how after, unlike before, shows the write.
func (j *job) shows(before, after *connector.Sighting) (how string, ok bool) {
	what, ok := j.Shows(before, after)
	if !ok {
		return "", false
	}
	if how = "it was read back"; what != "" && len(what) < 80 && !strings.Contains(strings.TrimPrefix(what, j.Readback.ID+" "), " ") {
		how += " as " + what
	}
	return how, true
}

// confirm reads a write back, giving a service that is slow to show it a moment.
func (j *job) confirm(ctx context.Context, before *connector.Sighting) (how string, ok bool) {
	for _, pause := range []time.Duration{0, 250 * time.Millisecond, time.Second} {
		select {
		case <-ctx.Done():
			return "", false
		case <-time.After(pause):
		}
		after := j.look(ctx)
		if how, ok = j.shows(before, after); ok || after == nil || before == nil && !j.Idempotent {
			break
		}
	}
	return how, ok
}

// readbackAccess returns the grants of this run that a readback can use.
func (j *job) readbackAccess(ctx context.Context) (access tool.Access) {
	if reader := j.reader(); reader != nil {
		for _, c := range reader.plan(ctx) {
			if (c.open() || c.resting) && c.route.Task == nil {
				access = task.Merge(access, reader.Needs(c.route))
			}
		}
	}
	return access
}

// settleEarlier returns the entry of the last identical write, having read it
// back if its fate was unknown.
func (j *job) settleEarlier(ctx context.Context) (entry, error) {
	key := journalKey(j.pref.Project, j.digest())
	patience, cancel := context.WithTimeout(ctx, tool.DefaultWait)
	defer cancel()
	unlock, err := j.s.journal.lock(patience, key)
	if err != nil {
		return entry{}, tool.Fail("in_flight", "the same write is being sent already. Check its result before trying again.")
	}
	defer unlock()
	e, ok, err := j.s.journal.rows.Get(ctx, key)
	if err == nil {
		err = j.s.takeWord(ctx, &e)
	}
	if err != nil || !ok || e.Done {
		return e, err
	}
	if e.Shown, e.Done = j.confirm(ctx, e.Before); !e.Done {
		return e, nil
	}
	e.Doubted, e.At = true, time.Now()
	if err := j.s.journal.put(ctx, e); err != nil {
		return e, err
	}
	if w, unsettled := j.run.Gate.Unsettled(e.Digest); unsettled && w.Fate == event.Unknown {
		err = j.s.cfg.Gate.SettleWrite(ctx, "host", w.ID, event.Done, e.Shown)
	}
	return e, err
}

// recover settles the writes that the last host left. One with no entry was
// never sent, since the entry comes first. That says nothing of the attempt
// before a resend, so a resend is never settled as not sent.
func (s *Service) recover(ctx context.Context) error {
	unknown := map[string]bool{}
	for _, w := range s.cfg.Gate.UnknownWrites() {
		if !strings.HasPrefix(w.Digest, digestPrefix) {
			continue
		}
		e, ok, err := s.journal.rows.Get(ctx, journalKey(w.Project, w.Digest))
		switch resend := w.Key != w.ID; {
		case err != nil:
		case !resend && (!ok || e.Done && e.Write != w.ID):
			err = s.cfg.Gate.SettleWrite(ctx, "host", w.ID, event.NotSent, "the host stopped before it was sent")
		case e.Done:
			err = s.cfg.Gate.SettleWrite(ctx, "host", w.ID, event.Done, "it had been done when the host stopped")
		default:
			unknown[e.key()] = true
		}
		if err != nil {
			return err
		}
	}
	entries, err := s.journal.rows.List(ctx, "")
	for _, e := range entries {
		if err == nil && !unknown[e.key()] {
			err = s.takeWord(ctx, &e)
		}
		if old := time.Since(e.At) > remembered; err == nil && old && !unknown[e.key()] {
			err = s.journal.rows.Delete(ctx, e.key())
		}
	}
	s.unsettled = slices.DeleteFunc(entries, func(e entry) bool { return !unknown[e.key()] || time.Since(e.At) > remembered })
	return err
}

// Resume reads back, one by one, the writes that the last host left unknown.
// Call it in the background, once the host is composed.
func (s *Service) Resume() {
	for _, e := range s.unsettled {
		s.readBackAlone(e)
	}
}

// readBackAlone settles a write whose caller has gone, in a run that has no
// agent and only the grants that the readback had.
func (s *Service) readBackAlone(e entry) {
	ctx, cancel := context.WithTimeout(s.life, 2*time.Minute)
	defer cancel()
	if len(needs(e.Readback)) == 0 || ctx.Err() != nil {
		return
	}
	if err := s.readBackIn(ctx, e); err != nil && ctx.Err() == nil {
		slog.Warn("read back a write of unknown fate", "write", e.Write, "error", err)
	}
}

func (s *Service) readBackIn(ctx context.Context, e entry) error {
	pref, err := s.preference(ctx, e.Project)
	if err != nil {
		return err
	}
	o, err := s.lookUp(ctx, pref, e.Capability)
	if err != nil {
		return err
	}
	host, err := s.hostJob(ctx, pref, gate.Spec{Name: "read back " + e.Write, Person: e.Person, Access: e.Readback})
	if err != nil {
		return err
	}
	defer host.run.Leave(ctx, "host")
	j, err := host.with(o, e.Args)
	if err == nil {
		_, err = j.settleEarlier(ctx)
	}
	return err
}

// hostJob starts a run of the host's own. The caller ends it.
func (s *Service) hostJob(ctx context.Context, pref Preference, spec gate.Spec) (*job, error) {
	spec.Door, spec.Access.Project = "host", pref.Project
	r, err := s.cfg.Runs.Start(ctx, run.Options{Spec: spec, Wait: time.Minute})
	return &job{s: s, run: r, pref: pref, approved: map[policy.Action]bool{}}, err
}
