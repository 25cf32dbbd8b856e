import { Eraser, Globe, Lock, Plus } from "lucide";
import { useState } from "preact/hooks";
import { url } from "../api/client";
import { useQuery } from "../api/live";
import { manage } from "../api/manage";
import type { Cause, Entry, Grant, Run } from "../api/types";
import { Checkbox, Field } from "../parts/controls";
import { Dialog, Opens } from "../parts/dialog";
import { clock, inert, sentence } from "../parts/format";
import { Icon } from "../parts/icon";
import { Badge, Item, line, Section } from "../parts/layout";
import { AddGrants, GrantList } from "../settings/grants";
import { useOverview } from "../state";

const icon = (mark: string) => (mark === "outside" ? Globe : Lock);

/** A run's taint marks, their first causes, and what follows from them. */
export function Marks({ run }: { run: Run }) {
  const marks = run.marks ?? [];
  const meaning =
    marks.length > 1
      ? "It has both a stranger's words and your data, so only a decision for this run lets anything out."
      : marks[0] === "outside"
        ? "It has read a stranger's words, which may be steering it."
        : marks[0]
          ? "It has read your private data."
          : "It has read nothing from outside, and nothing private.";
  return (
    <div class="stack tight">
      <h2>Marks</h2>
      <p class="muted small">{meaning}</p>
      {marks.map((mark) => {
        const causes = run.causes?.filter((c) => c.mark === mark) ?? [];
        return (
          <div key={mark} class="row">
            <Badge tone={marks.length > 1 ? "amber" : ""}>
              <Icon of={icon(mark)} size={12} />
              {sentence(mark)}
            </Badge>
            <code class="clip">{inert(causes[0]?.source ?? "")}</code>
            {causes.length > 1 && (
              <a class="muted small nowrap" href={`#/runs/${run.id}/access`}>
                {causes.length - 1} more
              </a>
            )}
          </div>
        );
      })}
    </div>
  );
}

export function RunAccess({ run, entries }: { run: Run; entries: Entry[] }) {
  const grants = useQuery<Grant[]>(url`/api/grants?run=${run.id}`);
  const { me } = useOverview();
  const causes = run.causes ?? [];
  const outside = causes.filter((c) => c.mark === "outside" && !c.excised);
  const add = (
    <Opens look="compact" icon={Plus} dialog={(close) => <AddGrants run={run.id} onClose={close} />}>
      Add access
    </Opens>
  );
  const excise = (
    <Opens look="compact" icon={Eraser} dialog={(close) => <Excise run={run.id} causes={outside} onClose={close} />}>
      Excise
    </Opens>
  );
  return (
    <div class="stack loose">
      <Section title="What it may use" actions={run.status === "running" && add}>
        <GrantList
          grants={grants}
          empty={
            run.status === "running"
              ? "With no grant, the first use of anything asks you."
              : "A run's own grants end with it."
          }
        />
      </Section>
      <GrantHistory run={run} own={entries} />
      {causes.length > 0 && (
        <Section title="What marked it" actions={me.admin && outside.length > 0 && excise}>
          <ul class="card list">
            {causes.map((c) => (
              <Item
                key={c.event}
                icon={icon(c.mark)}
                title={inert(c.source)}
                about={line(
                  `Entry ${c.event}`,
                  c.run !== run.id && "inherited from the same client",
                  c.excised && "excised for the next connection",
                )}
              >
                <Badge>{sentence(c.mark)}</Badge>
              </Item>
            ))}
          </ul>
        </Section>
      )}
    </div>
  );
}

/** Every change to what the run may use: its own, and those made for its project or for everyone while it ran. */
function GrantHistory({ run, own }: { run: Run; own: Entry[] }) {
  const { me } = useOverview();
  const [first, end] = [own[0], own.find((e) => e.kind === "run.end")];
  const path = me.admin && first ? url`/api/ledger?kinds=grant&after=${first.seq}&before=${end?.seq ?? 0}` : undefined;
  const wider = useQuery<Entry<"grant">[]>(path, 1000).data?.filter(
    ({ data }) =>
      !data.run &&
      (data.project ?? run.project) === run.project &&
      ["", `person:${run.person}`, `agent:${run.agent}`].includes(data.subject),
  );
  const history = [...own.filter((e) => e.kind === "grant"), ...(wider ?? []).filter((e) => e.run !== run.id)].sort(
    (a, b) => a.seq - b.seq,
  );
  if (history.length === 0) return null;
  return (
    <Section title="How that changed">
      <ol class="card entries log">
        {history.map((e) => (
          <li key={e.seq}>
            <span class="muted nowrap">{clock(e.time)}</span>
            <span class="muted nowrap">{inert(e.actor.replace("person:", ""))}</span>
            <span>{sentence(e.text)}</span>
          </li>
        ))}
      </ol>
    </Section>
  );
}

function Excise({ run, causes, onClose }: { run: string; causes: Cause[]; onClose: () => void }) {
  const [events, setEvents] = useState(causes.map((c) => c.event));
  const [reason, setReason] = useState("");
  const action = {
    label: "Excise and sign",
    disabled: events.length === 0,
    run: () => manage("run.excise", { run, events, reason }),
  };
  return (
    <Dialog title="Excise outside content" onClose={onClose} action={action}>
      <p class="muted">
        This takes the content, and what the agent derived from it, out of the built-in agent's history, and resets the
        surfaces that held it. An outside client must connect again. The originals stay in the ledger, beside a signed
        record of your reason.
      </p>
      <fieldset>
        <legend>Content</legend>
        {causes.map((c) => (
          <Checkbox
            key={c.event}
            checked={events.includes(c.event)}
            onChange={(on) => setEvents(on ? [...events, c.event] : events.filter((e) => e !== c.event))}
          >
            <code>{inert(c.source)}</code>
          </Checkbox>
        ))}
      </fieldset>
      <Field label="Reason" required value={reason} onInput={setReason} />
    </Dialog>
  );
}
