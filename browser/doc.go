// Package browser is the DOM rung: a headed Chromium in a sandbox, as a
// [screen.Surface].
//
// A script in an isolated world of each frame keeps that frame's tree current
// from its mutations, so a capture costs what changed and not what is there.
// Input is real: it goes through the browser's own hit testing, at a point that
// was checked a moment before, and a guard in the page stops a click that would
// still land on something else. An action is over when the navigations,
// requests, timers and animations that it started are; what was running
// already is neither waited for nor counted as its effect.
//
// A [Browser] is made of parts. Its tabs follow Chromium's events, and hold the
// frames and documents, which answer questions. Its hands give input, an action
// waits for what came of that, its camera takes pictures, and its journal keeps
// what the agent is told besides the tree.
//
// Nothing here decides what is allowed. The sandbox's only way out is a proxy,
// and whoever serves that does.
package browser
