import { useEffect, useRef, useState } from "preact/hooks";
import { request, url } from "../api/client";
import { Dialog } from "./dialog";

/** An address for a run's picture: "" while it loads, and null if it has expired. */
export function useArtifact(run: string, id: string | undefined): string | null {
  const [source, setSource] = useState<string | null>("");
  useEffect(() => {
    if (!id) return;
    let wanted = true;
    request("GET", url`/api/runs/${run}/artifacts/${id}`)
      .then((response) => response.blob())
      .then((blob) => wanted && setSource(URL.createObjectURL(blob)))
      .catch(() => wanted && setSource(null));
    return () => {
      wanted = false;
    };
  }, [run, id]);
  useEffect(() => () => URL.revokeObjectURL(source ?? ""), [source]);
  return source;
}

/** A thumbnail that loads when it scrolls into view, and opens at full size. */
export function Picture({ run, id, label }: { run: string; id: string | undefined; label: string }) {
  const ref = useRef<HTMLButtonElement>(null);
  const [near, setNear] = useState(false);
  const [open, setOpen] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.some((e) => e.isIntersecting) && setNear(true));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  const source = useArtifact(run, near ? id : undefined);
  return (
    <>
      <button ref={ref} type="button" class="picture" aria-label={`Enlarge: ${label}`} onClick={() => setOpen(true)}>
        {source ? <img src={source} alt="" /> : <span class="muted small">{source === null && "Expired"}</span>}
      </button>
      {open && source && (
        <Dialog title={label} wide onClose={() => setOpen(false)}>
          <img class="enlarged" src={source} alt={label} />
        </Dialog>
      )}
    </>
  );
}
