import { ChevronDown, Hand, MessageCircleQuestionMark, ShieldAlert } from "lucide";
import { useRef, useState } from "preact/hooks";
import { url } from "../api/client";
import { change } from "../api/live";
import type { Approval, Scope } from "../api/types";
import { Button, Checkbox, Field } from "../parts/controls";
import { inert, span, useNow } from "../parts/format";
import { Icon } from "../parts/icon";
import { go } from "../parts/route";
import { runName } from "../runs/standing";
import { useOverview } from "../state";
import { useGuard } from "./guard";
import { Request } from "./request";

export const risks: Record<string, string> = {
  R0: "Observes",
  R1: "Reversible",
  R2: "Changes your files",
  R3: "External",
  R4: "Money or security",
  R5: "Destructive",
};

const scopes: Record<Scope, string> = {
  once: "once",
  step: "for this step",
  run: "for this run",
  project: "for this project",
  global: "everywhere",
};

interface Answer {
  scope?: Scope;
  reads?: boolean;
  vary?: string[];
  housekeeping?: boolean;
  full_control?: boolean;
}

/** One thing that a run is waiting for: an approval, an answer, or the person's own hands. */
export function ApprovalCard({ approval: a, showRun }: { approval: Approval; showRun?: boolean }) {
  const [typed, setTyped] = useState("");
  const [more, setMore] = useState(false);
  const [vary, setVary] = useState<string[]>([]);
  const run = useOverview().runs.find((r) => r.id === a.run_id);
  const buttons = useRef<HTMLDivElement>(null);
  const guard = useGuard(buttons, `${a.id} ${a.digest}`);
  const kind = a.capability === "question" || a.capability === "takeover" ? a.capability : "approval";
  const grave = a.risk >= "R4";
  const blocked = !guard.ready || (kind === "question" ? !typed.trim() : !!a.confirm && typed.trim() !== a.confirm);

  const approve = async (answer: Answer) => {
    if (!guard.check()) return;
    const words = kind === "question" ? { text: typed } : { confirm: typed.trim() };
    await change("POST", url`/api/approvals/${a.id}/approve`, { ...answer, ...words, digest: a.digest });
    if (kind === "takeover") go(`/runs/${a.run_id}`);
  };
  const deny = (stop: boolean) => guard.check() && change("POST", url`/api/approvals/${a.id}/deny`, { stop });

  const first = a.requested_scope; // for the first use of a site, "once" would ask again at the next click
  const wider = a.scopes.filter((scope) => scope !== first && scope !== "step");
  const [icon, heading, yes] = {
    approval: [
      ShieldAlert,
      a.cause === "page" ? "A page asks" : a.held ? "Request held" : "Approval needed",
      `Approve ${scopes[first]}`,
    ] as const,
    question: [MessageCircleQuestionMark, "The agent asks", "Send answer"] as const,
    takeover: [Hand, "The agent needs your hands", "Take over"] as const,
  }[kind];
  return (
    <article
      tabIndex={-1}
      class={`card ask ${kind} ${grave ? "grave" : ""}`}
      aria-label={`${heading}: ${inert(a.summary)}`}
    >
      <header>
        <Icon of={icon} />
        <strong class="grow">{heading}</strong>
        {kind === "approval" && (
          <span class="risk">
            {a.risk} · {risks[a.risk]}
          </span>
        )}
      </header>
      <div class="body">
        {kind === "approval" ? (
          <Request approval={a} />
        ) : (
          <blockquote>{inert(kind === "question" ? a.target : a.summary)}</blockquote>
        )}
        {kind !== "approval" && <p class="muted small">{inert(a.consequences.join(" "))}</p>}
        {a.offer_housekeeping && !more && <p class="muted small">{inert(a.alternatives[0] ?? "")}</p>}
        <p class="muted small">
          <Expiry at={a.expires_at} />
          {showRun && (
            <>
              {" "}
              · <a href={`#/runs/${a.run_id}`}>{run ? runName(run) : a.run_id}</a>
            </>
          )}
        </p>
        {kind === "question" && <Field label="Your answer" lines={2} value={typed} onInput={setTyped} />}
        {a.confirm && <Field label={`Type ${a.confirm} to approve`} mono value={typed} onInput={setTyped} />}
      </div>
      <footer>
        <div class="row wrap" ref={buttons}>
          <span class="split">
            <Button look="primary" disabled={blocked} onClick={() => approve({ scope: first })}>
              {yes}
            </Button>
            {(wider.length > 0 || a.offer_reads) && (
              <button
                type="button"
                class="button primary square"
                aria-label="More ways to approve"
                aria-expanded={more}
                onClick={() => setMore(!more)}
              >
                <Icon of={ChevronDown} size={15} />
              </button>
            )}
          </span>
          {a.offer_housekeeping && (
            <Button disabled={blocked} onClick={() => approve({ housekeeping: true })}>
              Allow housekeeping
            </Button>
          )}
          <Button disabled={!guard.ready} onClick={() => deny(false)}>
            {kind === "approval" ? "Deny" : "Decline"}
          </Button>
          <Button look="quiet danger" disabled={!guard.ready} onClick={() => deny(true)}>
            Deny and stop
          </Button>
        </div>
        {more && (
          <div class="row wrap">
            {wider.map((scope) => (
              <Button key={scope} look="compact" disabled={blocked} onClick={() => approve({ scope })}>
                {scope === "once" ? "Approve this step only" : `Allow ${scopes[scope]}`}
              </Button>
            ))}
            {a.offer_reads && (
              <Button look="compact" disabled={blocked} onClick={() => approve({ reads: true, vary })}>
                This only reads
              </Button>
            )}
            {a.offer_control && (
              <Button look="compact" disabled={blocked} onClick={() => approve({ full_control: true })}>
                Give this run full control of {inert(a.site ?? "")}
              </Button>
            )}
            {a.offer_reads && a.may_vary && (
              <fieldset class="row wrap small vary">
                <legend class="muted">If it only reads whatever these fields hold, tick them:</legend>
                {a.may_vary.map((name) => (
                  <Checkbox
                    key={name}
                    checked={vary.includes(name)}
                    onChange={(on) => setVary(on ? [...vary, name] : vary.filter((other) => other !== name))}
                  >
                    {inert(name)}
                  </Checkbox>
                ))}
              </fieldset>
            )}
            <ul class="points muted small">
              {a.alternatives.map((text) => (
                <li key={text}>{inert(text)}</li>
              ))}
            </ul>
          </div>
        )}
      </footer>
    </article>
  );
}

function Expiry({ at }: { at: string }) {
  return <span>Refused in {span(Date.parse(at) - useNow(1000))} unless you answer</span>;
}
