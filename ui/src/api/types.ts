// The parts of the host's answers that more than one screen uses. /api/openapi.json has them in full.

export interface Person {
  name: string;
  admin: boolean;
}

export interface Access {
  sites?: string[];
  allow?: string[];
  read?: string[];
  write?: string[];
  apps?: string[];
  plugins?: string[];
  secrets?: string[];
  shell?: boolean;
  project?: string;
  profile?: string;
  policy?: string;
  destructive?: string;
}

export interface Cause {
  mark: string;
  source: string;
  run: string;
  event: number;
  excised?: boolean;
}

export interface Live {
  step?: string;
  tool?: string;
  target?: string;
  state?: string;
  rung?: string;
  mode?: "background" | "foreground" | "simulated";
  surface?: string;
  url?: string;
  title?: string;
  box?: { x: number; y: number; width: number; height: number };
  queued?: boolean;
}

export interface Run {
  id: string;
  name: string;
  door: string;
  project: string;
  person: string;
  agent?: string;
  status: "running" | "complete" | "stopped" | "failed" | "ended";
  control: "agent" | "paused" | "taken_over";
  policy: string;
  dry_run?: boolean;
  marks: string[] | null;
  causes: Cause[] | null;
  access: Access;
  started_at: string;
  ended_at?: string;
  prompts: number;
  waiting: number;
  live?: Live;
}

export type Scope = "once" | "step" | "run" | "project" | "global";

export interface Approval {
  id: string;
  run_id: string;
  run_name?: string;
  person: string;
  risk: string;
  capability: string;
  verb: string;
  target: string;
  summary: string;
  why: string;
  consequences: string[];
  alternatives: string[];
  preview_artifacts: string[];
  fields: { name: string; value: string }[];
  causes: Cause[];
  requested_scope: Scope;
  scopes: Scope[];
  offer_reads: boolean;
  confirm?: string;
  repeats: number;
  surface?: string;
  digest: string;
  held: boolean;
  created_at: string;
  expires_at: string;
}

export interface Grant {
  id: string;
  subject: string;
  capability: string;
  resource: string;
  actions?: string[];
  constraints?: Record<string, string | number | boolean>;
  scope: Scope;
  deny?: boolean;
  run?: string;
  project?: string;
  expires_at?: string;
}

export interface Proposal {
  id: string;
  status: string;
  person: string;
  requester: string;
  origin: string;
  reason?: string;
  detail?: string;
  operations: { summary: string; before: string; after: string }[];
  undoable: boolean;
  created_at: string;
  notes?: string[];
  values?: unknown[];
}

/** A write that was sent, and of which nobody knows whether it took effect. */
export interface Write {
  id: string;
  run_id: string;
  verb: string;
  target: string;
  detail?: string;
  time: string;
}

export interface Entry {
  seq: number;
  time: string;
  run?: string;
  step?: string;
  actor: string;
  kind: string;
  text: string;
  artifacts?: string[];
  data?: Partial<Record<"id" | "outcome" | "rung" | "text" | "when" | "status" | "to" | "summary", string>> & {
    ms?: number;
  };
}
