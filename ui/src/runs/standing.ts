import { Check, CircleDot, CircleStop, Hand, Hourglass, type IconNode, Minus, Pause, ShieldAlert, X } from "lucide";
import type { Run } from "../api/types";
import { inert } from "../parts/format";
import type { Tone } from "../parts/icon";

export const doors: Record<string, string> = {
  mcp: "MCP client",
  do: "Command line",
  task: "Task",
  model: "Goal",
  wrap: "Wrapped agent",
  demo: "Demo",
  schedule: "Schedule",
};

export const runName = (run: Run) =>
  (run.dry_run ? "Dry run: " : "") + inert(run.name || `${doors[run.door] ?? "Run"} ${run.id.slice(-4)}`);

/** Where a run stands, in a word or two. */
export function standing(run: Run): { text: string; tone: Tone; icon: IconNode } {
  if (run.status === "complete") return { text: "Complete", tone: "green", icon: Check };
  if (run.status === "failed") return { text: "Failed", tone: "red", icon: X };
  if (run.status === "stopped") return { text: "Stopped", tone: "", icon: CircleStop };
  if (run.status !== "running") return { text: "Ended", tone: "", icon: Minus };
  if (run.control === "taken_over") return { text: "Taken over", tone: "blue", icon: Hand };
  if (run.waiting > 0) return { text: "Needs you", tone: "amber", icon: ShieldAlert };
  if (run.control === "paused") return { text: "Paused", tone: "blue", icon: Pause };
  if (run.live?.queued) return { text: "Queued", tone: "", icon: Hourglass };
  return { text: "Running", tone: "green", icon: CircleDot };
}
