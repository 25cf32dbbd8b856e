import { X } from "lucide";
import { Cell, useCell } from "../api/live";
import { sentence } from "./format";
import { Icon } from "./icon";

interface Toast {
  text: string;
  failed?: boolean;
  action?: { label: string; run: () => Promise<unknown> };
}

const shown = new Cell<Toast[]>([]);
const dismiss = (gone: Toast) => shown.set(shown.value.filter((t) => t !== gone));

export function toast(t: Toast): void {
  shown.set([t]);
  setTimeout(() => dismiss(t), t.failed || t.action ? 12_000 : 4000);
}

export const complain = (error: Error) => toast({ text: error.message, failed: true });

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {useCell(shown).map((t) => (
        <div key={t} class={t.failed ? "failed" : ""}>
          <span class="grow">{sentence(t.text)}</span>
          {t.action && (
            <button
              type="button"
              class="button compact"
              onClick={() => {
                dismiss(t);
                t.action?.run().catch(complain);
              }}
            >
              {t.action.label}
            </button>
          )}
          <button type="button" class="button quiet compact square" aria-label="Dismiss" onClick={() => dismiss(t)}>
            <Icon of={X} size={14} />
          </button>
        </div>
      ))}
    </div>
  );
}
