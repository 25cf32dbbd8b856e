import { CalendarClock, Plus } from "lucide";
import { forWindow, url } from "../api/client";
import { change, useQuery } from "../api/live";
import { manage } from "../api/manage";
import { Button, Field, useForm } from "../parts/controls";
import { Confirmed, Dialog, Opens, Replaces } from "../parts/dialog";
import { inert, relative, sentence, words } from "../parts/format";
import { Badge, Empty, Item, List, line, Page, When } from "../parts/layout";
import { type Job, JobFields, kinds, useJob } from "../runs/job";
import { useOverview } from "../state";

interface Firing {
  time: string;
  outcome: string;
  reason?: string;
  detail?: string;
  run_id?: string;
}

interface Schedule {
  name: string;
  cron: string;
  zone?: string;
  person: string;
  job: Job;
  failing?: boolean;
  paused?: boolean;
  next?: string;
  running?: string;
  history?: Firing[] | null;
}

export function Schedules() {
  const add = (
    <Opens look="primary" icon={Plus} dialog={(close) => <Edit onClose={close} />}>
      Add a schedule
    </Opens>
  );
  const empty = (
    <Empty icon={CalendarClock} title="No schedules">
      Run a task or a goal on a timetable. A prompt that nobody answers expires: it is never taken as a yes.
    </Empty>
  );
  return (
    <Page title="Schedules" about="Each run reads its person's authority afresh." actions={add}>
      <List of={useQuery<Schedule[]>("/api/schedules", 500)} empty={empty}>
        {(s) => {
          const failed = s.failing;
          const about = (
            <>
              <code>{s.cron}</code> ·{" "}
              {line(s.zone, `as ${s.person}`, !s.paused && s.next && `next ${relative(s.next, Date.now())}`)}
            </>
          );
          return (
            <Item
              key={s.name}
              icon={CalendarClock}
              tone={failed ? "red" : ""}
              title={s.name}
              about={about}
              more={<Details schedule={s} />}
            >
              {s.paused ? (
                <Badge tone="blue">Paused</Badge>
              ) : s.running ? (
                <Badge tone="green">Running</Badge>
              ) : failed ? (
                <Badge tone="red">Failed</Badge>
              ) : (
                <Badge>On</Badge>
              )}
            </Item>
          );
        }}
      </List>
    </Page>
  );
}

function Details({ schedule }: { schedule: Schedule }) {
  const { name, paused, history, job, person } = schedule;
  const mine = useOverview().me.name === person;
  return (
    <div class="stack">
      <pre class="details">{inert((job.task ?? job.goal ?? "").trim())}</pre>
      <div class="row wrap">
        <Button look="compact" onClick={() => change("POST", url`/api/schedules/${name}/run`, {})}>
          Run now
        </Button>
        <Button look="compact" onClick={() => manage(paused ? "schedule.resume" : "schedule.pause", { name })}>
          {paused ? "Resume" : "Pause"}
        </Button>
        {mine && (
          <Opens look="compact" label={`Edit ${name}`} dialog={(close) => <Edit schedule={schedule} onClose={close} />}>
            Edit
          </Opens>
        )}
        <Confirmed
          verb="Remove"
          title={`Remove ${name}?`}
          text="It will not run again. Its past runs are kept."
          run={() => manage("schedule.remove", { name })}
        />
      </div>
      <ol class="stack tight small">
        {history?.slice(0, 8).map((f) => (
          <li key={f.time} class="row wrap">
            <Badge tone={f.outcome === "failed" ? "red" : ""}>{sentence(f.outcome)}</Badge>
            {f.run_id && (
              <a class="nowrap" href={`#/runs/${f.run_id}`}>
                Open the run
              </a>
            )}
            <span class="muted">
              <When time={f.time} />
            </span>
            {f.reason && <p class="whole">{sentence(line(words(f.reason), f.detail && forWindow(f.detail)))}</p>}
          </li>
        ))}
      </ol>
    </div>
  );
}

function Edit({ schedule, onClose }: { schedule?: Schedule; onClose: () => void }) {
  const state = useJob(schedule?.job);
  const [form, bind] = useForm({
    name: schedule?.name ?? "",
    cron: schedule?.cron ?? "0 9 * * 1-5",
    zone: schedule?.zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
  });
  const taken = useQuery<Schedule[]>("/api/schedules", 5000).data?.find((s) => !schedule && s.name === form.name)?.name;
  return (
    <Dialog
      title={schedule ? `Edit ${schedule.name}` : "Add a schedule"}
      onClose={onClose}
      action={{
        label: schedule ? "Save" : taken ? "Replace" : "Add",
        run: () => manage("schedule.add", { ...form, job: state.job }),
      }}
    >
      {!schedule && <Field label="Name" required {...bind("name")} />}
      <Replaces name={taken} />
      <div class="pair">
        <Field label="When" mono required hint="Minute, hour, day, month, weekday; or @daily." {...bind("cron")} />
        <Field label="Time zone" required {...bind("zone")} />
      </div>
      <JobFields state={state} choices={kinds.slice(0, 2)} />
    </Dialog>
  );
}
