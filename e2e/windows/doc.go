// Package windows runs the Windows build under Wine, against a real engine.
// BELAY_WINDOWS names the folder into which its archive was unpacked.
// `make hosts` runs it.
package windows
