import {
  ArrowDownUp,
  BookOpen,
  Camera,
  ChevronDown,
  ChevronRight,
  Code,
  Dot,
  Download,
  FilePen,
  FileText,
  Flag,
  Folder,
  Globe,
  Hourglass,
  type IconNode,
  Keyboard,
  KeyRound,
  Layers,
  ListChecks,
  MessageCircleQuestionMark,
  MousePointer2,
  MousePointerClick,
  Move,
  Plug,
  ScanText,
  Send,
  ShieldCheck,
  Tag,
  Terminal,
  Upload,
  Wrench,
} from "lucide";
import { useMemo, useState } from "preact/hooks";
import type { Entry } from "../api/types";
import { Button } from "../parts/controls";
import { clock, count, inert, sentence, words } from "../parts/format";
import { Glyph, Icon, type Tone } from "../parts/icon";
import { Badge, Facts } from "../parts/layout";
import { Picture } from "../parts/picture";
import { groupSteps, type Step } from "./entries";

export const glyphs: Record<string, IconNode> = {
  open: Globe,
  snapshot: ScanText,
  read: BookOpen,
  screenshot: Camera,
  click: MousePointerClick,
  hover: MousePointer2,
  drag: Move,
  scroll: ArrowDownUp,
  type: Keyboard,
  press: Keyboard,
  select: ListChecks,
  upload: Upload,
  wait: Hourglass,
  batch: Layers,
  shell: Terminal,
  evaluate: Code,
  call: Plug,
  request: MessageCircleQuestionMark,
  finish: Flag,
  file_list: Folder,
  file_read: FileText,
  file_write: FilePen,
  file_edit: FilePen,
};

const tones: Record<string, Tone> = {
  verified: "green",
  changed: "green",
  approved: "green",
  done: "green",
  pending: "amber",
  unverified: "amber",
  unknown: "amber",
  paused: "blue",
  denied: "red",
  error: "red",
};

/** What is worth seeing without opening a step. */
const notable: Record<string, IconNode> = {
  approval: ShieldCheck,
  write: Send,
  download: Download,
  upload: Upload,
  "secret.use": KeyRound,
  mark: Tag,
};

const page = 60;

export function Timeline({ run, entries }: { run: string; entries: Entry[] }) {
  const [shown, setShown] = useState(page);
  const steps = useMemo(() => groupSteps(entries).reverse(), [entries]);
  return (
    <>
      <ol class="timeline" aria-label="Steps, newest first">
        {steps
          .slice(0, shown)
          .map((step) =>
            step.first.kind === "call" ? (
              <Call key={step.first.seq} run={run} step={step} />
            ) : (
              <Aside key={step.first.seq} step={step} />
            ),
          )}
      </ol>
      {steps.length > shown && <Button onClick={() => setShown(shown + 5 * page)}>Show earlier steps</Button>}
    </>
  );
}

/** The latest entry for each approval and write, and every other notable one. */
function highlights(step: Step): Entry[] {
  const latest = new Map<unknown, Entry>();
  for (const e of step.entries)
    if (notable[e.kind]) latest.set(e.kind === "approval" || e.kind === "write" ? e.data.id : e.seq, e);
  return [...latest.values()];
}

function Call({ run, step }: { run: string; step: Step }) {
  const [open, setOpen] = useState(false);
  const [tool = "", ...rest] = (step.entries.find((e) => e.kind === "plan") ?? step.first).text.split(" ");
  const reply = step.reply?.data;
  const picture = (when: string) =>
    step.entries.findLast((e) => e.kind === "evidence" && e.data.when === when)?.artifacts?.[0];
  const requests = step.entries.filter((e) => e.kind === "egress").length;
  const failed = reply?.outcome && tones[reply.outcome] !== "green" && reply.outcome !== "ok";
  return (
    <li class="step">
      <Glyph of={glyphs[tool] ?? Wrench} tone={failed ? tones[reply.outcome ?? ""] : ""} />
      <div class="stack tight">
        <button type="button" class="head" aria-expanded={open} onClick={() => setOpen(!open)}>
          <strong>{sentence(words(tool))}</strong>
          <code class="clip">{rest.join(" ")}</code>
          <Icon of={open ? ChevronDown : ChevronRight} size={14} />
        </button>
        <div class="row wrap muted small">
          <Badge tone={tones[reply?.outcome ?? ""]}>{reply?.outcome ?? "in progress"}</Badge>
          {reply?.rung && <Badge title="The rung that did it">{reply.rung}</Badge>}
          <time dateTime={step.first.time}>{clock(step.first.time)}</time>
          {reply?.ms !== undefined && <span>{Math.round(reply.ms).toLocaleString()} ms</span>}
          {step.tries && <span>tried {step.tries + 1} times</span>}
          {requests > 0 && <span>{count(requests, "request")}</span>}
        </div>
        {failed && !open && <p class="small">{step.reply?.text.replace(/^\w+( rung=\w+)? /, "")}</p>}
        {!open &&
          highlights(step)
            .slice(0, 5)
            .map((e) => (
              <p key={e.seq} class="row muted small">
                <Icon of={notable[e.kind] ?? Dot} size={13} />
                <span class="clip">{sentence(e.text)}</span>
              </p>
            ))}
      </div>
      <div class="shots">
        {["before", "after"].map(
          (when) =>
            picture(when) && (
              <figure key={when}>
                <Picture run={run} id={picture(when)} label={`${sentence(when)} ${tool}`} />
                <figcaption>{sentence(when)}</figcaption>
              </figure>
            ),
        )}
      </div>
      {open && <Details step={step} />}
    </li>
  );
}

/** What a step typed is in its plan, and only if that was no secret. */
const typed = ({ first, entries }: Step) =>
  entries.find((e) => e.kind === "plan")?.data.text ?? (first.kind === "call" ? first.data.args?.text : undefined);

function Details({ step }: { step: Step }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <div class="details" tabIndex={0}>
      {step.first.kind === "call" && (
        <Facts
          rows={Object.entries({ ...step.first.data.args, text: typed(step) }).map(([name, value]) => [
            name,
            typeof value === "string" ? value : JSON.stringify(value),
          ])}
        />
      )}
      {step.reply?.data?.text && <pre>{inert(step.reply.data.text)}</pre>}
      <ol class="entries">
        {[step.first, ...step.entries].map((e) => (
          <li key={e.seq}>
            <span class="muted">{e.seq}</span>
            <span class="muted">{e.kind}</span>
            <span>{e.text}</span>
          </li>
        ))}
      </ol>
    </div>
  );
}

const controls: Record<string, string> = {
  agent: "returned control to the agent",
  paused: "paused the run",
  taken_over: "took over. What they see and type is not recorded",
};

/** An entry in everyday words, where its own line would not do. */
function plainly(e: Entry): string | undefined {
  const who = e.actor.replace("person:", "");
  switch (e.kind) {
    case "run.start":
      return `Started by ${who}`;
    case "run.end":
      return `Run ${e.data.status}`;
    case "control":
      return `${who} ${controls[e.data.to]}`;
    case "recording":
      return `${who} ${e.data.on ? "started" : "stopped"} recording`;
    case "reply":
      return `A call was turned away: ${e.text}`;
    case "model":
    case "story":
      return e.data.text;
    case "result":
      return e.data.summary;
  }
}

function Aside({ step }: { step: Step }) {
  const e = step.entries.findLast((later) => later.kind === "approval") ?? step.first;
  const text = plainly(e);
  if (text === "") return null;
  return (
    <li class={`aside ${["model", "story", "result"].includes(e.kind) ? "said" : "muted small"}`}>
      <span class="dot" />
      <span>{inert(text ?? `${sentence(words(e.kind))}: ${e.text}`)}</span>
      <time class="muted small nowrap" dateTime={e.time}>
        {clock(e.time)}
      </time>
    </li>
  );
}
