import { CircleQuestionMark, SlidersHorizontal } from "lucide";
import { useRef } from "preact/hooks";
import { url } from "../api/client";
import { change } from "../api/live";
import { announce } from "../api/manage";
import type { Proposal, Write } from "../api/types";
import { Button } from "../parts/controls";
import { inert } from "../parts/format";
import { Icon } from "../parts/icon";
import { When } from "../parts/layout";
import { useOverview } from "../state";
import { ApprovalCard } from "./card";
import { useGuard } from "./guard";

/** Everything that waits for the person, in all runs or in one. */
export function Inbox({ run }: { run?: string }) {
  const waiting = useOverview().inbox.filter((w) => !run || w.run_id === run);
  return (
    <>
      {waiting.map(
        (w) =>
          (w.approval && <ApprovalCard key={w.id} approval={w.approval} showRun={!run} />) ??
          (w.proposal && <ProposalCard key={w.id} proposal={w.proposal} />) ??
          (w.write && <UnknownWrite key={w.id} write={w.write} />),
      )}
    </>
  );
}

export const Operations = ({ of }: { of: Proposal }) => (
  <ol class="stack">
    {of.operations.map((op) => (
      <li key={op} class="stack tight">
        <strong>{inert(op.summary)}</strong>
        <dl class="compare">
          <div>
            <dt>Before</dt>
            <dd>{inert(op.before) || "Nothing"}</dd>
          </div>
          <div>
            <dt>After</dt>
            <dd>{inert(op.after) || "Nothing"}</dd>
          </div>
        </dl>
      </li>
    ))}
  </ol>
);

function ProposalCard({ proposal: p }: { proposal: Proposal }) {
  const buttons = useRef<HTMLDivElement>(null);
  const guard = useGuard(buttons, p.id);
  const mine = useOverview().me.name === p.person;
  const decide = (verb: string) => change<Proposal>("POST", url`/api/proposals/${p.id}/${verb}`);
  return (
    <article tabIndex={-1} class="card ask" aria-label={`Proposal: ${inert(p.operations[0]?.summary ?? "")}`}>
      <header>
        <Icon of={SlidersHorizontal} />
        <strong class="grow">
          {p.origin === "undo" ? "Undoing this widens access" : "An agent proposes a change to Belay"}
        </strong>
        <span class="small">
          <When time={p.created_at} />
        </span>
      </header>
      <div class="body">
        <Operations of={p} />
        {p.reason && (
          <p class="muted small">In its own words, which may come from a page that it read: “{inert(p.reason)}”</p>
        )}
      </div>
      <footer>
        <div class="row wrap" ref={buttons}>
          <Button
            look="primary"
            disabled={!guard.ready || !mine}
            onClick={() => guard.check() && decide("confirm").then(announce)}
          >
            Confirm
          </Button>
          <Button disabled={!guard.ready || !mine} onClick={() => guard.check() && decide("reject")}>
            Reject
          </Button>
          {!mine && <span class="muted small">Only {p.person} can decide this.</span>}
        </div>
      </footer>
    </article>
  );
}

function UnknownWrite({ write: w }: { write: Write }) {
  const buttons = useRef<HTMLDivElement>(null);
  const guard = useGuard(buttons, w.id);
  const settle = (fate: string) => guard.check() && change("POST", url`/api/writes/${w.id}/settle`, { fate });
  return (
    <article tabIndex={-1} class="card ask" aria-label={`Unknown write: ${inert(w.target)}`}>
      <header>
        <Icon of={CircleQuestionMark} />
        <strong class="grow">Did this write arrive?</strong>
        <span class="small">
          <When time={w.time} />
        </span>
      </header>
      <div class="body">
        <div class="request">
          <code>
            <b>{inert(w.verb)}</b> {inert(w.target)}
          </code>
        </div>
        <p>
          <a href={`#/runs/${w.run_id}`}>Its run</a> got no answer{w.detail && ` (${inert(w.detail)})`}. Belay will not
          send it again by itself. Check the service, then say what you found.
        </p>
      </div>
      <footer>
        <div class="row wrap" ref={buttons}>
          <Button disabled={!guard.ready} onClick={() => settle("done")}>
            It arrived
          </Button>
          <Button disabled={!guard.ready} onClick={() => settle("not_sent")}>
            It did not
          </Button>
        </div>
      </footer>
    </article>
  );
}
