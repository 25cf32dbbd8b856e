// The host's answers that more than one screen uses. /api/openapi.json has them all.
import type { Kinds, Entry as Stored } from "./types.gen";

export type {
  Access,
  Approval,
  Cause,
  Live,
  Person,
  PolicyGrant as Grant,
  Scope,
  Status as Run,
  Waiting,
  Write,
} from "./types.gen";

/** A proposal, with what applying it gave. */
export type Proposal = Kinds["proposal"] & { notes?: string[]; values?: unknown[] };

/** A ledger entry, whose kind says what its data is. */
export type Entry<K extends keyof Kinds = keyof Kinds> = {
  [Kind in K]: Omit<Stored, "kind" | "data"> & { kind: Kind; data: Kinds[Kind] };
}[K];
