import {
  Activity,
  BookLock,
  Bot,
  CalendarClock,
  Compass,
  House,
  type IconNode,
  KeyRound,
  OctagonX,
  Plug,
  Plus,
  ShieldCheck,
  Smartphone,
  UserRoundCheck,
  Users,
  Wrench,
} from "lucide";
import type { FunctionComponent } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { change, connection, useCell, useQuery } from "./api/live";
import type { Person, Run, Waiting } from "./api/types";
import { Button, Command } from "./parts/controls";
import { count } from "./parts/format";
import { Icon } from "./parts/icon";
import { Badge, Empty, Failure, Page } from "./parts/layout";
import { go, route } from "./parts/route";
import { ThemeButton } from "./parts/theme";
import { complain, Toasts, toast } from "./parts/toasts";
import { Home } from "./runs/home";
import { NewRun } from "./runs/new";
import { RunPage } from "./runs/run";
import { runName, standing } from "./runs/standing";
import { Agents } from "./settings/agents";
import { Grants } from "./settings/grants";
import { Homes } from "./settings/homes";
import { Ledger } from "./settings/ledger";
import { Notify } from "./settings/notify";
import { People } from "./settings/people";
import { Plugins } from "./settings/plugins";
import { Profiles } from "./settings/profiles";
import { Schedules } from "./settings/schedules";
import { Secrets } from "./settings/secrets";
import { Tools } from "./settings/tools";
import { OverviewContext, useOverview } from "./state";

interface Screen {
  path: string;
  title: string;
  icon: IconNode;
  view: FunctionComponent;
  admins?: boolean;
}

const work: Screen[] = [
  { path: "", title: "Runs", icon: Activity, view: Home },
  { path: "schedules", title: "Schedules", icon: CalendarClock, view: Schedules },
  { path: "ledger", title: "Ledger", icon: BookLock, view: Ledger, admins: true },
];

const settings: Screen[] = [
  { path: "grants", title: "Grants", icon: ShieldCheck, view: Grants },
  { path: "secrets", title: "Secrets", icon: KeyRound, view: Secrets, admins: true },
  { path: "profiles", title: "Profiles", icon: UserRoundCheck, view: Profiles },
  { path: "homes", title: "Saved homes", icon: House, view: Homes },
  { path: "tools", title: "Tools", icon: Wrench, view: Tools },
  { path: "plugins", title: "Plugins", icon: Plug, view: Plugins, admins: true },
  { path: "agents", title: "Agents", icon: Bot, view: Agents },
  { path: "notify", title: "Phone and chat", icon: Smartphone, view: Notify },
  { path: "people", title: "People", icon: Users, view: People },
];

export function App({ refused }: { refused?: Error }) {
  const state = useCell(connection);
  useEffect(() => {
    if (state === "live" && refused) complain(refused);
  }, [state, refused]);
  if (state === "connecting") return null;
  if (state === "live") return <Window />;
  return (
    <main>
      <div class="page slim">
        <div class="hero">
          <img src="/icon.svg" alt="" width={56} height={56} />
          <h1>{state === "lost" ? "Belay is not running" : "This window is signed out"}</h1>
          <p>
            {state === "lost"
              ? "Its runs ended with it, and their records are kept. This window carries on when Belay is back."
              : "A window needs a one-time link."}{" "}
            {state === "lost" ? "To start it, open Belay from your launcher, or run:" : "To open a new one, run:"}
          </p>
          <Command text="belay" />
        </div>
        <Failure error={refused} />
      </div>
    </main>
  );
}

function Window() {
  const me = useQuery<Person>("/api/session", 2000).data;
  const runs = useQuery<Run[]>("/api/runs?limit=100", 500).data;
  const inbox = useQuery<Waiting[]>("/api/inbox").data;
  const [screen = "", id = "", tab = ""] = useCell(route);
  const main = useRef<HTMLElement>(null);
  const waiting = inbox?.length ?? 0;

  useEffect(() => {
    document.title = waiting ? `(${waiting}) Belay` : "Belay";
  }, [waiting]);
  useEffect(() => {
    main.current?.scrollTo(0, 0);
    if (!document.activeElement?.closest(`.side, main :is(input, textarea)`)) main.current?.focus();
  }, [screen, id]);
  useEffect(() => {
    addEventListener("keydown", shortcut);
    return () => removeEventListener("keydown", shortcut);
  }, []);

  if (!me || !runs || !inbox) return null;
  const View = screen === "new" ? NewRun : ([...work, ...settings].find((s) => s.path === screen)?.view ?? Missing);
  return (
    <OverviewContext.Provider value={{ me, runs, inbox }}>
      <div class="app">
        <Sidebar at={screen === "runs" ? id : screen} waiting={waiting} skip={() => main.current?.focus()} />
        <main ref={main} tabIndex={-1}>
          <p class="unseen" role="status">
            {waiting > 0 && `${count(waiting, "thing")} waiting for you`}
          </p>
          {screen === "runs" ? <RunPage key={id} id={id} tab={tab} /> : <View />}
          <Toasts />
        </main>
      </div>
    </OverviewContext.Provider>
  );
}

/** Single keys only move around. None of them decides anything. */
function shortcut(e: KeyboardEvent): void {
  if (e.ctrlKey || e.metaKey || e.altKey || (e.target as Element).closest("input, textarea, select, dialog, canvas"))
    return;
  if (e.key === "n") go("/new");
  else if (e.key === "r") go("/");
  else if (e.key === "a") document.querySelector<HTMLElement>(".ask")?.focus();
  else return;
  e.preventDefault();
}

function Sidebar({ at, waiting, skip }: { at: string; waiting: number; skip: () => void }) {
  const { me, runs } = useOverview();
  const live = runs.filter((r) => r.status === "running");
  const links = (screens: Screen[]) =>
    screens
      .filter((s) => me.admin || !s.admins)
      .map((s) => (
        <a key={s.path} href={`#/${s.path}`} aria-current={at === s.path ? "page" : undefined}>
          <Icon of={s.icon} />
          {s.title}
          {s.path === "" && waiting > 0 && (
            <Badge tone="amber" title="Waiting for you">
              {waiting}
            </Badge>
          )}
        </a>
      ));
  const stopAll = async () => {
    const stopped = await change<string[]>("POST", "/api/stop");
    toast({ text: `Stopped ${count(stopped.length, "run")}. Staged changes are kept.` });
  };
  return (
    <header class="side">
      <Button look="skip" onClick={skip}>
        Skip to content
      </Button>
      <div class="brand">
        <img src="/icon.svg" alt="" width={24} height={24} />
        Belay
      </div>
      <a class="button new" href="#/new">
        <Icon of={Plus} /> New run <kbd>N</kbd>
      </a>
      <nav aria-label="Screens">
        {links(work)}
        <p>Settings</p>
        {links(settings)}
        {live.length > 0 && <p>Live</p>}
        {live.map((r) => (
          <a
            key={r.id}
            class="live"
            href={`#/runs/${r.id}`}
            aria-current={at === r.id ? "page" : undefined}
            title={standing(r).text}
          >
            <span class={`dot ${standing(r).tone}`} />
            <span class="clip">{runName(r)}</span>
          </a>
        ))}
      </nav>
      <div class="foot">
        <span>
          {live.length > 0 && (
            <Button look="quiet danger" icon={OctagonX} onClick={stopAll}>
              Stop everything
            </Button>
          )}
        </span>
        <ThemeButton />
      </div>
    </header>
  );
}

const Missing = () => (
  <Page title="Not found">
    <Empty icon={Compass} title="There is no such screen">
      <a href="#/">Go to runs</a>
    </Empty>
  </Page>
);
