package desktopapp

// Tray is the icon that shows how many things wait, and stops every run with no window open.
type Tray struct {
	Waiting                 func() int
	Open, PauseAll, StopAll func()
}
