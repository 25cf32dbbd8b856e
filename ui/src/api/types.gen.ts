// Written from the Go types by `go test ./e2e/house -run WindowTypes -update`. Do not edit.

export type Scope = "once" | "step" | "run" | "project" | "global";

/** What each kind of ledger entry holds. */
export interface Kinds {
  "run.start": RunStart;
  "run.end": RunEnd;
  "control": Handover;
  "sandbox": Sandbox;
  "recording": Recording;
  "frame": Frame;
  "call": Call;
  "plan": Plan;
  "transition": Transition;
  "rung": Rung;
  "evidence": Evidence;
  "readback": Readback;
  "shell": Shell;
  "reply": Reply;
  "decision": Decision;
  "mark": Mark;
  "approval": Approval;
  "grant": Grant;
  "write": Write;
  "excision": Excision;
  "egress": Egress;
  "secret.use": SecretUse;
  "upload": Upload;
  "download": Download;
  "source": Source;
  "files.apply": FilesApply;
  "files.branch": FilesBranch;
  "files.undo": FilesUndo;
  "files.discard": FilesDiscard;
  "files.trust": FilesTrust;
  "files.blocked": FilesBlocked;
  "goal": Goal;
  "model": Turn;
  "result": Result;
  "wrap": Wrap;
  "refused": Refused;
  "schedule": Schedule;
  "proposal": Proposal;
  "people": Member;
  "retention": Retention;
  "archive": Archive;
  "listener": Listener;
  "plugin": Plugin;
  "secret.set": SecretSet;
  "secret.revoke": SecretRevoke;
  "profile.save": ProfileSave;
  "profile.delete": ProfileDelete;
  "home.delete": HomeDelete;
  "channel": Channel;
  "remote_answer": RemoteAnswer;
  "story": Story;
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
  ports?: string[];
  git?: string[];
  toolchains?: boolean;
  path?: string[];
  env?: string[];
  home?: string;
  engine?: string;
  project?: string;
  profile?: string;
  policy?: string;
  destructive?: string;
}

export interface Answer {
  scope?: Scope;
  confirm?: string;
  reads?: boolean;
  text?: string;
  vary?: string[];
  housekeeping?: boolean;
  full_control?: boolean;
  digest?: string;
}

export interface Approval {
  id: string;
  run_id: string;
  risk: string;
  capability: string;
  verb: string;
  target: string;
  summary: string;
  consequences: string[];
  preview_artifacts: string[];
  requested_scope: Scope;
  alternatives: string[];
  expires_at: string;
  status: string;
  reason: string;
  why: string;
  causes: Cause[];
  fields: Field[];
  scopes: Scope[];
  offer_reads: boolean;
  confirm?: string;
  repeats: number;
  cause?: "agent" | "person" | "page";
  page?: string;
  context?: string[];
  changes?: Edit[];
  folded?: boolean;
  also?: Request[];
  offer_housekeeping?: boolean;
  offer_control?: boolean;
  may_vary?: string[];
  project: string;
  person: string;
  run_name?: string;
  step?: string;
  surface?: string;
  site?: string;
  shape?: string;
  digest: string;
  held: boolean;
  navigation: boolean;
  created_at: string;
  scope?: Scope;
  answer?: string;
  detail?: string;
}

export interface Archive {
  file: string;
  first: number;
  last: number;
  sha256: string;
}

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Call {
  args: Record<string, unknown> | null;
  tool: string;
  within?: string;
}

export interface Cause {
  mark: string;
  source: string;
  site?: string;
  run: string;
  event: number;
  excised?: boolean;
}

export interface Change {
  op: string;
  args?: Record<string, unknown>;
  class: string;
  summary: string;
  target: string;
  revision: number;
  before: string;
  after: string;
  applied: boolean;
}

export interface Channel {
  action: string;
  kind: string;
  person: string;
  url: string;
  values?: boolean;
}

export interface Decision {
  pre: string[] | null;
  action: string;
  post: string[] | null;
  decision: string;
  reason?: string;
  approved?: boolean;
  data: Facts;
}

export interface Download {
  bytes: number;
  file: string;
  name: string;
  path: string;
  sha256: string;
}

export interface Edit {
  label: string;
  old?: string;
  new: string;
}

export interface Egress {
  surface: string;
  method: string;
  host: string;
  url: string;
  class?: string;
  cause?: string;
  why?: string;
  shape?: string;
  risk?: string;
  status?: number;
  refused?: string;
  sent: number;
  received: number;
  ms: number;
}

export interface Entry {
  seq: number;
  time: string;
  run?: string;
  project?: string;
  step?: string;
  actor: string;
  kind: string;
  data?: unknown;
  artifacts?: string[];
  text: string;
}

export interface Evidence {
  title: string;
  url: string;
  when: string;
}

export interface Excision {
  run_id: string;
  actor: string;
  reason: string;
  time: string;
  events: number[] | null;
  sources: string[] | null;
  since: string;
  pre: string[] | null;
  post: string[] | null;
  deferred: boolean;
  signature: string;
}

export interface Facts {
  capability: string;
  verb?: string;
  target?: string;
  risk?: string;
  shape?: string;
  secret?: string;
  amount?: number;
  bytes?: number;
  private?: boolean;
  own?: boolean;
  surface?: string;
  digest?: string;
  grant?: string;
  approval?: string;
  covered_by?: string;
  follows?: string;
  cause?: string;
  reads?: boolean;
  mark?: string;
  source?: string;
}

export interface Field {
  name: string;
  value: string;
}

export interface File {
  path: string;
  kind?: string;
  before?: string;
  after?: string;
}

export interface FilesApply {
  branch: string;
  changes: File[] | null;
  digest: string;
  overwrite: boolean;
  risk: string;
  summary: string;
  warnings: string[] | null;
}

export interface FilesBlocked {
  path: string;
  reason: string;
  verb: string;
}

export interface FilesBranch {
  branch: string;
  changes: File[] | null;
  digest: string;
  overwrite: boolean;
  risk: string;
  summary: string;
  warnings: string[] | null;
}

export interface FilesDiscard {
  summary: string;
}

export interface FilesTrust {
  summary: string;
}

export interface FilesUndo {
  changes?: File[];
  summary: string;
}

export interface Frame {
}

export interface Goal {
  goal: string;
  key_name: string;
  model: string;
  url: string;
}

export interface Grant {
  change: string;
  id: string;
  subject: string;
  capability: string;
  resource: string;
  actions?: string[];
  constraints?: PolicyConstraints;
  scope: Scope;
  deny?: boolean;
  run?: string;
  step?: string;
  project?: string;
  approval?: string;
  by?: string;
  created_at?: string;
  expires_at?: string;
}

export interface Handover {
  from: string;
  to: string;
}

export interface HomeDelete {
  name: string;
}

export interface Listener {
  address?: string;
  name?: string;
  certificate?: string;
  key?: string;
  url?: string;
}

export interface Live {
  step?: string;
  tool?: string;
  target?: string;
  state?: string;
  rung?: string;
  mode?: string;
  surface?: string;
  url?: string;
  title?: string;
  box?: Box;
  queued?: boolean;
}

export interface Mark {
  pre: string[] | null;
  action: string;
  post: string[] | null;
  decision: string;
  reason?: string;
  approved?: boolean;
  data: Facts;
}

export interface Member {
  name: string;
  role: string;
  invited?: boolean;
  by?: string;
  since: string;
  expires_at?: string;
}

export interface Pass {
  rung: string;
  reason: string;
  detail?: string;
}

export interface Person {
  name: string;
  admin: boolean;
}

export interface Plan {
  key?: string;
  masked?: boolean;
  target?: string;
  text?: string;
  to?: string;
  tool: string;
  url?: string;
  withheld?: boolean;
}

export interface Plugin {
  action: string;
  declares?: unknown;
  name: string;
  pin?: string;
  tools?: Record<string, string>;
}

export interface Policy {
  name: string;
  marks: string[] | null;
  free_links: number;
  labels: Record<string, PolicyLabel> | null;
  forbidden: PolicyForbidden[] | null;
  gates: PolicyGate[] | null;
}

export interface PolicyConstraints {
  shape?: string;
  exact?: boolean;
  reads?: boolean;
  pass_through?: boolean;
  public?: boolean;
  alias?: string;
  requests?: PolicyPattern[];
  housekeeping?: boolean;
  globs?: string[];
  files?: number;
  rate?: number;
  bytes?: number;
  writes?: number;
  spend?: number;
}

export interface PolicyForbidden {
  name: string;
  marks?: string[];
  effect?: string;
}

export interface PolicyGate {
  name: string;
  when?: string[];
  labels: string[] | null;
  then: string;
}

export interface PolicyGrant {
  id: string;
  subject: string;
  capability: string;
  resource: string;
  actions?: string[];
  constraints?: PolicyConstraints;
  scope: Scope;
  deny?: boolean;
  run?: string;
  step?: string;
  project?: string;
  approval?: string;
  by?: string;
  created_at?: string;
  expires_at?: string;
}

export interface PolicyLabel {
  sets?: string[];
  clears?: string[];
  effects?: string[];
}

export interface PolicyPattern {
  method: string;
  path: string;
  values?: Record<string, string[]>;
  vary?: string[];
  search?: string[];
  sql?: string[];
}

export interface ProfileDelete {
  name: string;
  person: string;
  domains: string[] | null;
  cookies: number;
  origins: number;
  source: string;
  saved_at: string;
}

export interface ProfileSave {
  name: string;
  person: string;
  domains: string[] | null;
  cookies: number;
  origins: number;
  source: string;
  saved_at: string;
}

export interface Proposal {
  id: string;
  status: string;
  class: string;
  person: string;
  requester: string;
  origin: string;
  reason?: string;
  operations: Change[];
  detail?: string;
  undoable: boolean;
  undoes?: string;
  created_at: string;
  decided_at?: string;
  standing: number[] | null;
  inverse?: Change;
}

export interface Readback {
  capability: string;
  found: unknown;
  rung: string;
}

export interface Recording {
  on: boolean;
}

export interface Refused {
  reason: string;
  request: string;
}

export interface RemoteAnswer {
  channel: string;
  person: string;
  from?: string;
  id?: string;
  choice?: string;
  refused?: string;
}

export interface Reply {
  ms: number;
  outcome: string;
  reason: string;
  rung: string;
  text: string;
  tool: string;
}

export interface Request {
  verb: string;
  target: string;
  digest: string;
  fields: Field[];
}

export interface Result {
  status: string;
  worked: boolean;
  reason?: string;
  summary?: string;
  spent?: Spent;
}

export interface Retention {
  days: number;
  megabytes: number;
}

export interface RunEnd {
  status: string;
  why?: string;
}

export interface RunStart {
  id: string;
  name: string;
  door: string;
  project: string;
  person: string;
  agent?: string;
  client?: string;
  status: string;
  control: string;
  policy: string;
  dry_run?: boolean;
  marks: string[] | null;
  causes: Cause[] | null;
  access: Access;
  started_at: string;
  ended_at?: string;
  prompts: number;
  rules: Policy | null;
}

export interface Rung {
  rung: string;
  passed_over?: Pass[];
  capability?: string;
  mode?: string;
}

export interface Sandbox {
  not_enforced?: string[];
  surface: string;
}

export interface Schedule {
  name: string;
  person: string;
  due: string;
  time: string;
  outcome: string;
  reason?: string;
  detail?: string;
  run_id?: string;
}

export interface SecretRevoke {
  name: string;
}

export interface SecretSet {
  name: string;
  project?: string;
  shared?: boolean;
  kind?: string;
  user?: string;
  sites?: string[];
  apps?: string[];
  for_host?: boolean;
  env?: string;
  header?: string;
  field?: string;
  typed?: boolean;
  command?: string[];
  expires_at?: string;
  person: string;
  version: string;
  created_at: string;
  pins?: Record<string, string>;
}

export interface SecretUse {
  name: string;
  kind: string;
  surface?: string;
  target?: string;
  place: string;
}

export interface Shell {
  changed: string;
  exit: number;
  job: string;
  output_bytes: number;
}

export interface Source {
  url: string;
  title: string;
  time: string;
  rung: string;
}

export interface Spent {
  steps: number;
  usage: Usage;
  cost?: number;
}

export interface Status {
  id: string;
  name: string;
  door: string;
  project: string;
  person: string;
  agent?: string;
  client?: string;
  status: string;
  control: string;
  policy: string;
  dry_run?: boolean;
  marks: string[] | null;
  causes: Cause[] | null;
  access: Access;
  started_at: string;
  ended_at?: string;
  prompts: number;
  live?: Live;
  waiting: number;
}

export interface Story {
  text: string;
}

export interface Transition {
  from: string;
  to: string;
  why?: string;
}

export interface Turn {
  calls: number;
  spent: Spent;
  stop: string;
  text: string;
}

export interface Upload {
  files: Field[] | null;
  site: string;
}

export interface Usage {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

export interface Waiting {
  kind: "approval" | "proposal" | "write";
  id: string;
  run_id?: string;
  since: string;
  approval?: Approval;
  proposal?: Proposal;
  write?: Write;
}

export interface Wrap {
  argv: string[] | null;
  model_hosts: string[] | null;
}

export interface Write {
  id: string;
  run_id: string;
  project: string;
  person: string;
  step?: string;
  verb: string;
  target: string;
  summary: string;
  digest: string;
  likeness?: string;
  key: string;
  fate: string;
  detail?: string;
  time: string;
}
