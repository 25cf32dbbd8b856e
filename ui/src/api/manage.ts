// Changes to Belay's own settings all go through one service, which says if they can be undone.
import { toast } from "../parts/toasts";
import { url } from "./client";
import { change } from "./live";
import type { Proposal } from "./types";

export const apply = (op: string, args: object) =>
  change<Proposal>("POST", "/api/manage", { operations: [{ op, args }] });

/** Applies one operation and says so. */
export const manage = (op: string, args: object) => apply(op, args).then(announce);

export function announce(receipt: Proposal): void {
  if (receipt.status === "pending") {
    toast({ text: "That widens access, so it is now a proposal. Confirm it under Runs." });
    return;
  }
  toast({
    text: receipt.notes?.join(" ") || `Done: ${receipt.operations.map((o) => o.summary).join("; ")}`,
    action: receipt.undoable ? { label: "Undo", run: () => undo(receipt) } : undefined,
  });
}

export const undo = (applied: Proposal) =>
  change<Proposal>("POST", url`/api/proposals/${applied.id}/undo`).then(announce);
