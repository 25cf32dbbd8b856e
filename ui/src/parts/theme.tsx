import { Moon, Sun, SunMoon } from "lucide";
import { useState } from "preact/hooks";
import { Button } from "./controls";

const themes = [
  { name: "system", icon: SunMoon },
  { name: "light", icon: Sun },
  { name: "dark", icon: Moon },
] as const;

// A cookie, because storage belongs to one port and the port changes with each start of the host.
const chosen = () => themes.find((t) => document.cookie.includes(`belay-theme=${t.name}`)) ?? themes[0];

export function applyTheme(): void {
  document.documentElement.dataset.theme = chosen().name;
}

export function ThemeButton() {
  const [theme, setTheme] = useState(chosen);
  const next = themes[(themes.indexOf(theme) + 1) % themes.length] ?? theme;
  const choose = () => {
    // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is not in every browser
    document.cookie = `belay-theme=${next.name}; max-age=31536000; samesite=strict`;
    applyTheme();
    setTheme(next);
  };
  return <Button look="quiet" icon={theme.icon} label={`Theme: ${theme.name}`} onClick={choose} />;
}
