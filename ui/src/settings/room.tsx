import { BookLock, Download, FileDiff, House, Images, Plug } from "lucide";
import { useQuery } from "../api/live";
import { Item, Section } from "../parts/layout";

type Room = Record<"entries" | "artifacts" | "downloads" | "staged" | "homes" | "plugins", number>;

const kinds = [
  ["entries", BookLock, "Entries", "Kept until belay ledger archive moves old ones to a file."],
  ["artifacts", Images, "Pictures and recordings", "The oldest go first, at the limit above."],
  ["downloads", Download, "Downloads", "Kept for as many days as pictures."],
  ["staged", FileDiff, "Staged changes", "Until you apply or discard them. Copies for undo are kept for 30 days."],
  ["homes", House, "Saved homes", "Until you delete them."],
  ["plugins", Plug, "Plugins", "Their fetched packages."],
] as const;

const megabytes = (bytes: number) =>
  `${Math.max(bytes / 2 ** 20, 0.1).toLocaleString(undefined, { maximumFractionDigits: 1 })} MB`;

/** What takes the room in the state folder, largest first. */
export function Room() {
  const room = useQuery<Room>("/api/ledger/room", 30_000).data;
  if (!room) return null;
  const used = kinds.filter(([key]) => room[key] > 0).sort(([a], [b]) => room[b] - room[a]);
  const total = used.reduce((sum, [key]) => sum + room[key], 0);
  return (
    <Section title={`On disk: ${megabytes(total)}`}>
      <ul class="card list">
        {used.map(([key, icon, title, about]) => (
          <Item key={key} icon={icon} title={title} about={about}>
            <span class="nowrap">{megabytes(room[key])}</span>
          </Item>
        ))}
      </ul>
    </Section>
  );
}
