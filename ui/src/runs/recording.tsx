import { Pause, Play, Video } from "lucide";
import { useEffect, useState } from "preact/hooks";
import type { Entry } from "../api/types";
import { Button } from "../parts/controls";
import { clock } from "../parts/format";
import { Empty } from "../parts/layout";
import { useArtifact } from "../parts/picture";

/** Playback skips ahead when the screen was still for longer than this. */
const longestStill = 1200;

export function Recording({ run, frames, live }: { run: string; frames: Entry[]; live: boolean }) {
  const [at, setAt] = useState(0);
  const [playing, setPlaying] = useState(false);
  const [frame, next] = [frames[at], frames[at + 1]];
  const source = useArtifact(run, frame?.artifacts?.[0]);
  useEffect(() => {
    if (!playing || !frame) return;
    if (!next) return setPlaying(false);
    const timer = setTimeout(
      () => setAt(at + 1),
      Math.min(longestStill, Date.parse(next.time) - Date.parse(frame.time)),
    );
    return () => clearTimeout(timer);
  }, [playing, at, frame, next]);

  if (!frame) {
    return (
      <Empty icon={Video} title="Nothing recorded">
        {live ? "Press Record under the preview." : "This run was not recorded."} A recording masks secret fields, and
        stops while you have control.
      </Empty>
    );
  }
  const toggle = () => {
    if (!next) setAt(0);
    setPlaying(!playing);
  };
  return (
    <div class="card player">
      <div class="film">
        {source ? (
          <img src={source} alt={`The screen at ${clock(frame.time)}`} />
        ) : (
          <span class="muted">{source === null && "This frame has expired."}</span>
        )}
      </div>
      <div class="row">
        <Button icon={playing ? Pause : Play} label={playing ? "Pause playback" : "Play"} onClick={toggle} />
        <input
          class="grow"
          type="range"
          aria-label="Frame"
          max={frames.length - 1}
          value={at}
          onInput={(e) => setAt(e.currentTarget.valueAsNumber)}
        />
        <span class="muted small nowrap">
          {clock(frame.time)} · {at + 1} of {frames.length}
        </span>
      </div>
    </div>
  );
}
