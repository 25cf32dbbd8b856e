import { render } from "preact";

render(<h1>Belay</h1>, document.body);
