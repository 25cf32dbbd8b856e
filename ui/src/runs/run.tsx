import { Download, FileText, Hand, Pause, Play, Square, Undo2 } from "lucide";
import { useRef } from "preact/hooks";
import { download, url } from "../api/client";
import { change, useQuery } from "../api/live";
import type { Entry, Run } from "../api/types";
import { Inbox } from "../approvals/inbox";
import { Button } from "../parts/controls";
import { inert, span } from "../parts/format";
import { Badge, Facts, Failure, line, Page, When } from "../parts/layout";
import { KeepProfile } from "../settings/profiles";
import { useOverview } from "../state";
import { Changes, useChanges } from "./changes";
import { useEntries } from "./entries";
import { Marks, RunAccess } from "./marks";
import { Preview, useView } from "./preview";
import { Recording } from "./recording";
import { Servers } from "./servers";
import { doors, runName, standing } from "./standing";
import { Timeline } from "./timeline";

export function RunPage({ id, tab }: { id: string; tab: string }) {
  const listed = useOverview().runs.find((r) => r.id === id);
  const { data: run = listed, error } = useQuery<Run>(url`/api/runs/${id}`, 60);
  const entries = useEntries(id);
  const changes = useChanges(id, tab === "changes");
  const { me } = useOverview();
  const view = useView(run);
  // Where the person was when they last had control is where they signed in.
  const signedInAt = useRef("");
  signedInAt.current = view?.address ?? signedInAt.current;
  if (!run)
    return error ? (
      <Page title="Run">
        <Failure error={error} />
      </Page>
    ) : null;

  const live = run.status === "running";
  const { text, tone } = standing(run);
  const yours = run.control === "taken_over" && view?.holder === me.name;
  const frames = entries?.filter((e) => e.kind === "frame") ?? [];
  const tabs = [
    ["", "Timeline", 0],
    ["changes", "Changes", changes.data?.files?.length ?? 0],
    ["access", "Access", 0],
    ["recording", "Recording", 0],
  ] as const;
  return (
    <div class="page full">
      <header>
        <div>
          <div class="row">
            <h1 class="clip" title={runName(run)}>
              {runName(run)}
            </h1>
            <Badge tone={tone}>
              {live && <span class="dot" />}
              {yours ? "You have control" : text}
            </Badge>
          </div>
          <p class="muted small clip">
            {line(doors[run.door] ?? run.door, !view?.holder && run.live?.title, !view?.holder && run.live?.url)}
          </p>
        </div>
        {live && <Controls run={run} />}
      </header>
      <div class={`run ${live ? run.control : "over"}`}>
        <div class="beside stack">
          <Inbox run={id} />
          <About run={run} entries={entries ?? []} signedInAt={signedInAt.current} />
        </div>
        {live && <Preview run={run} view={view} yours={yours} />}
        <div class="work stack">
          <nav class="tabs" aria-label="Parts of this run">
            {tabs.map(([path, title, n]) => (
              <a key={path} href={`#/runs/${id}/${path}`} aria-current={tab === path ? "page" : undefined}>
                {title}
                {n > 0 && <Badge tone="amber">{n}</Badge>}
              </a>
            ))}
          </nav>
          {tab === "" && entries && <Timeline run={id} entries={entries} />}
          {tab === "changes" && <Changes run={run} changes={changes} />}
          {tab === "access" && <RunAccess run={run} entries={entries ?? []} />}
          {tab === "recording" && <Recording run={id} frames={frames} live={live} />}
        </div>
      </div>
    </div>
  );
}

function Controls({ run }: { run: Run }) {
  const to = (verb: string) => () => change("POST", url`/api/runs/${run.id}/${verb}`);
  const [yours, paused] = [run.control === "taken_over", run.control === "paused"];
  // The buttons keep their keys from state to state, so the keyboard keeps its place.
  return (
    <div class="row wrap controls">
      {!yours && (
        <Button
          key="pause"
          look={paused ? "primary" : ""}
          icon={paused ? Play : Pause}
          onClick={to(paused ? "resume" : "pause")}
        >
          {paused ? "Resume" : "Pause"}
        </Button>
      )}
      <Button
        key="hands"
        look={yours ? "primary" : ""}
        icon={yours ? Undo2 : Hand}
        onClick={to(yours ? "resume" : "takeover")}
      >
        {yours ? "Return control" : "Take over"}
      </Button>
      <Button key="stop" look="danger" icon={Square} onClick={to("stop")}>
        Stop
      </Button>
    </div>
  );
}

function About({ run, entries, signedInAt }: { run: Run; entries: Entry[]; signedInAt: string }) {
  const { me } = useOverview();
  const tookOver = entries.some((e) => e.kind === "control" && e.data?.to === "taken_over");
  const save = (route: string, extension: string) => () =>
    download(url`/api/runs/${run.id}/${route}`, `${run.id}.${extension}`);
  return (
    <section class="card padded about" aria-label="About this run">
      {tookOver && me.name === run.person && run.status === "running" && run.live?.surface === "browser" && (
        <KeepProfile run={run} address={signedInAt} />
      )}
      {run.status === "running" && <Servers run={run.id} />}
      <Marks run={run} />
      <Facts
        rows={[
          ["Started", <When key="started" time={run.started_at} />],
          ["Took", run.ended_at && span(Date.parse(run.ended_at) - Date.parse(run.started_at))],
          ["Steps", entries.filter((e) => e.kind === "call").length],
          ["Prompts", run.prompts],
          ["Person", run.person !== me.name && run.person],
          ["Agent", run.agent],
          ["Project", run.project],
          ["Policy", run.policy],
          ["Engine", run.access.engine !== "local" && run.access.engine],
          ["Id", <code key="id">{inert(run.id)}</code>],
        ]}
      />
      <div class="row wrap">
        <Button look="compact" icon={FileText} onClick={save("receipt", "html")}>
          Receipt
        </Button>
        <Button look="compact" icon={Download} onClick={save("export", "jsonl")}>
          Signed log
        </Button>
      </div>
    </section>
  );
}
