import { render } from "preact";
import { signIn } from "./api/client";
import { listen } from "./api/live";
import { App } from "./app";
import { followRoute } from "./parts/route";
import { applyTheme } from "./parts/theme";

applyTheme();
const refused = await signIn().catch((error: Error) => error);
followRoute();
listen();
render(<App refused={refused ?? undefined} />, document.body);
