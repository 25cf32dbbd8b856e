import { ExternalLink } from "lucide";
import { useEffect, useState } from "preact/hooks";
import { call, url } from "../api/client";
import { Button } from "../parts/controls";

interface Server {
  port: number;
  url: string;
}

/** The servers that a live run has started. Nothing announces one, so it looks every few seconds. */
export function Servers({ run }: { run: string }) {
  const [servers, setServers] = useState<Server[]>([]);
  useEffect(() => {
    let wanted = true;
    const look = async () => {
      const found = await call<Server[]>("GET", url`/api/runs/${run}/servers`).catch(() => []);
      if (wanted) setServers(found);
    };
    look();
    const timer = setInterval(() => document.hidden || look(), 3000);
    return () => {
      wanted = false;
      clearInterval(timer);
    };
  }, [run]);
  // Their addresses lead to the host's own loopback.
  if (!servers.length || !/^(127\.0\.0\.1|\[::1\]|(.+\.)?localhost)$/.test(location.hostname)) return null;
  return (
    <div class="row wrap">
      <span class="grow">The run is serving</span>
      {servers.map((s) => (
        <Button key={s.port} look="compact" icon={ExternalLink} onClick={() => open(s.url, "_blank", "noreferrer")}>
          localhost:{s.port}
        </Button>
      ))}
    </div>
  );
}
