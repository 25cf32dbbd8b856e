import { ChevronRight, Circle, Globe, Hand, Lock, MonitorDot, MousePointer2 } from "lucide";
import { useEffect, useRef, useState } from "preact/hooks";
import { url } from "../api/client";
import { change, refresh, useQuery } from "../api/live";
import type { Live, Run } from "../api/types";
import { Button, Segments } from "../parts/controls";
import { inert, sentence } from "../parts/format";
import { Icon } from "../parts/icon";
import { Badge, Note } from "../parts/layout";
import { useCrop } from "./crop";
import { Viewer } from "./viewer";

const modes: Record<string, string> = {
  background: "No pointer or focus moved",
  foreground: "The sandbox's own pointer or focus moved. Yours never does.",
  simulated: "A dry run: gated and shown, not delivered",
};

export interface View {
  displays: string[];
  recording: boolean;
  address?: string;
  holder?: string;
}

/** What there is to watch of a run. A takeover announces few changes, so then it is asked for by the clock. */
export function useView(run?: Run): View | undefined {
  const taken = run?.control === "taken_over";
  useEffect(() => {
    const timer = taken ? setInterval(refresh, 500) : undefined;
    return () => clearInterval(timer);
  }, [taken]);
  return useQuery<View>(run?.status === "running" ? url`/api/runs/${run.id}/view` : undefined).data;
}

export function Preview({ run, view, yours }: { run: Run; view?: View; yours: boolean }) {
  const [picked, setPicked] = useState<{ surface: string; over?: string }>();
  const live = run.live ?? {};
  const displays = view?.displays ?? [];
  // The person's choice holds until the agent moves to another surface.
  const wanted = picked && picked.over === live.surface ? picked.surface : live.surface;
  const surface = displays.find((d) => d === wanted) ?? displays[0];
  const mode = run.dry_run ? "simulated" : live.mode;
  return (
    <section class={`card stage ${yours ? "yours" : ""}`} aria-label="Live preview">
      {yours && surface === "browser" && <Address address={view?.address ?? ""} />}
      <div class="frame">
        {view?.holder && !yours ? (
          <p class="idle">
            <Icon of={Hand} />
            {inert(view.holder)} has control. Only they can see the screen until they return it.
          </p>
        ) : surface ? (
          <Display key={surface} run={run} surface={surface} yours={yours} />
        ) : (
          <p class="idle">
            <Icon of={MonitorDot} />
            {live.queued ? "Waiting for a free sandbox." : "The browser or app appears here when the agent opens one."}
          </p>
        )}
      </div>
      {yours && (
        <Note tone="blue" icon={Hand}>
          The agent can neither act nor see, and nothing that you see or type is recorded. Paste works. <kbd>Shift</kbd>{" "}
          <kbd>Esc</kbd> leaves the screen.
        </Note>
      )}
      <div class="bar">
        {displays.length > 1 && surface && (
          <Segments
            label="Display"
            value={surface}
            choices={displays.map((d) => [d, inert(sentence(d.replace("app:", "")))])}
            onChange={(to) => setPicked({ surface: to, over: live.surface })}
          />
        )}
        <States state={yours ? "takeover" : live.state} />
        <span class="grow" />
        {live.rung && !yours && <Badge title="How the last action was delivered">{live.rung} rung</Badge>}
        {mode && !yours && (
          <Badge tone={mode === "background" ? "" : mode === "simulated" ? "blue" : "amber"} title={modes[mode]}>
            {sentence(mode)}
          </Badge>
        )}
        <Button
          look={`quiet compact ${view?.recording && !yours ? "recording" : ""}`}
          icon={Circle}
          onClick={() => change("PUT", url`/api/runs/${run.id}/recording`, { on: !view?.recording })}
        >
          {view?.recording ? "Stop recording" : "Record"}
        </Button>
      </div>
    </section>
  );
}

/** The sandbox's browser has no address bar, and a person about to type a password needs one. */
function Address({ address }: { address: string }) {
  const page = URL.parse(address);
  return (
    <div class="address">
      <Icon of={page?.protocol === "https:" ? Lock : Globe} size={14} />
      <code class="clip" title={address}>
        {page?.host ? (
          <>
            {`${page.protocol}//`}
            <b>{page.host}</b>
            {page.pathname}
          </>
        ) : (
          inert(address) || "Click in a window to see its address before you type."
        )}
      </code>
    </div>
  );
}

/** The usual path through the state machine, ending in the present state if that is off it. */
function States({ state = "scoped" }: { state?: string }) {
  const usual = ["captured", "planned", "acted", "verified"];
  const path = usual.includes(state)
    ? usual
    : ({ scoped: ["scoped", ...usual], approval: ["captured", "planned", "approval", "verified"] }[state] ?? [
        ...usual.slice(0, 3),
        state,
      ]);
  return (
    <ol class="states" aria-label="State">
      {path.map((name, i) => (
        <li key={name} aria-current={name === state ? "step" : undefined}>
          {i > 0 && <Icon of={ChevronRight} size={12} />}
          {sentence(name)}
        </li>
      ))}
    </ol>
  );
}

function Display({ run, surface, yours }: { run: Run; surface: string; yours: boolean }) {
  const glass = useRef<HTMLDivElement>(null);
  const viewer = useRef<Viewer | undefined>(undefined);
  const [size, setSize] = useState<[number, number]>();
  useEffect(() => {
    if (glass.current)
      viewer.current = new Viewer(glass.current, url`/api/runs/${run.id}/displays/${surface}`, setSize);
    return () => viewer.current?.close();
  }, [run.id, surface]);
  useEffect(() => viewer.current?.control(yours), [yours]);
  // In a takeover nothing may move under the person's pointer.
  const crop = useCrop(glass, surface !== "browser" && !yours);
  const percent = (n: number) => `${100 * n}%`;
  const zoomed = {
    left: percent(-crop.x / crop.width),
    top: percent(-crop.y / crop.height),
    width: percent(1 / crop.width),
    height: percent(1 / crop.height),
  };
  return (
    <div class="display" style={{ "--ratio": size ? (size[0] * crop.width) / (size[1] * crop.height) : 1.6 }}>
      <div class="zoomed" style={zoomed}>
        <div class="glass" ref={glass} />
        {size && !yours && run.live?.surface === surface && <Pointer live={run.live} size={size} />}
      </div>
      {!size && <p class="waiting">Connecting…</p>}
    </div>
  );
}

/** The agent's cursor, and the element that it is acting on. */
function Pointer({ live: { box, step, tool, state }, size: [width, height] }: { live: Live; size: [number, number] }) {
  if (!box) return null;
  const across = (x: number) => `${(100 * x) / width}%`;
  const down = (y: number) => `${(100 * y) / height}%`;
  return (
    <div aria-hidden="true">
      <div
        key={step}
        class={`highlight ${state === "approval" ? "held" : ""}`}
        style={{ left: across(box.x), top: down(box.y), width: across(box.width), height: down(box.height) }}
      />
      <div class="cursor" style={{ left: across(box.x + box.width * 0.7), top: down(box.y + box.height * 0.7) }}>
        <Icon of={MousePointer2} size={22} />
        <span>Agent{tool && ` · ${tool}`}</span>
      </div>
    </div>
  );
}
