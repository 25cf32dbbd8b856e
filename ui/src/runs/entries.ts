// A run's ledger entries, and how they group into the steps of its timeline.
import { useEffect, useState } from "preact/hooks";
import { call, url } from "../api/client";
import { onChange } from "../api/live";
import type { Entry } from "../api/types";

const pageSize = 2000;

/** All of a run's entries. Only the new ones are fetched after a change. */
export function useEntries(run: string): Entry[] | undefined {
  const [entries, setEntries] = useState<Entry[]>();
  useEffect(() => {
    let all: Entry[] = [];
    return onChange(async () => {
      for (let more = true; more; ) {
        const path = url`/api/ledger?run=${run}&after=${all.at(-1)?.seq ?? 0}&limit=${pageSize}`;
        const page = await call<Entry[]>("GET", path).catch(() => []);
        if (page.length) all = all.concat(page);
        more = page.length === pageSize;
        setEntries(all);
      }
    }, 200);
  }, [run]);
  return entries;
}

/** A tool call with everything that it caused, or one entry that belongs to no call. */
export interface Step {
  first: Entry;
  reply?: Entry<"reply">;
  entries: Entry[];
  /** How often it was tried in vain just before. A task waits for its target in that way. */
  tries?: number;
}

/** Kinds that happen because of a step, though the part of the host that records them may not know which. */
const caused = new Set([
  "egress",
  "decision",
  "mark",
  "sandbox",
  "write",
  "secret.use",
  "download",
  "upload",
  "evidence",
]);

export function groupSteps(entries: Entry[]): Step[] {
  const steps: Step[] = [];
  const byID = new Map<string, Step>();
  const approvals = new Map<unknown, Step>();
  let latest: Step | undefined;
  for (const entry of entries) {
    if (entry.kind === "frame") continue;
    let step = byID.get(entry.step ?? "");
    if (entry.kind === "call") {
      latest = { first: entry, entries: [] };
      byID.set(entry.step ?? "", latest);
      steps.push(latest);
      continue;
    }
    step ??= caused.has(entry.kind) ? latest : entry.kind === "approval" ? approvals.get(entry.data.id) : undefined;
    if (!step && entry.kind === "grant" && !latest) step = steps[0];
    if (!step && (entry.kind === "transition" || caused.has(entry.kind))) step = steps.at(-1);
    if (!step) {
      step = { first: entry, entries: [] };
      steps.push(step);
      if (entry.kind === "approval") approvals.set(entry.data.id, step);
    } else if (entry.kind === "reply") {
      step.reply = entry;
    } else {
      step.entries.push(entry);
    }
  }
  return foldTries(steps);
}

/** Folds each failed call into the same call that follows it at once. */
function foldTries(steps: Step[]): Step[] {
  const asked = (step?: Step) => step?.first.kind === "call" && JSON.stringify(step.first.data);
  return steps.filter((step, i) => {
    const next = steps[i + 1];
    if (!next || step.reply?.data.outcome !== "error" || !asked(step) || asked(step) !== asked(next)) return true;
    next.tries = (step.tries ?? 0) + 1;
    return false;
  });
}
