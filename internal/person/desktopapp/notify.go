package desktopapp

import (
	"context"
	"errors"
	"io"
	"log"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/esiqveland/notify"
	"github.com/godbus/dbus/v5"

	"github.com/belay-host/belay/internal/text/inert"
)

// Notice is a desktop notification. It has no button that approves: only the
// window shows enough to decide on.
type Notice struct {
	Key         string // names it, for Withdraw
	Title, Body string // plain text; an empty Title withdraws the notice
	Open        func() // called when it is clicked
}

func (n Notice) body() string {
	body := inert.Line(n.Body)
	if runes := []rune(body); len(runes) > 200 {
		return string(runes[:200]) + "…"
	}
	return body
}

// Notifier shows notices on the desktop, in order and off its callers' path.
// With no notification service it shows nothing.
type Notifier struct {
	queue chan Notice

	mu    sync.Mutex
	shown map[uint32]Notice
}

// NewNotifier returns a notifier that works until ctx ends.
func NewNotifier(ctx context.Context) *Notifier {
	n := &Notifier{queue: make(chan Notice, 256), shown: map[uint32]Notice{}}
	go n.serve(ctx)
	return n
}

// Show queues a notice. It never blocks.
func (n *Notifier) Show(notice Notice) {
	select {
	case n.queue <- notice:
	default:
	}
}

// Withdraw removes the notice with this key.
func (n *Notifier) Withdraw(key string) { n.Show(Notice{Key: key}) }

func (n *Notifier) serve(ctx context.Context) {
	var bus *dbus.Conn
	var service notify.Notifier
	for {
		select {
		case <-ctx.Done():
			return
		case notice := <-n.queue:
			if runtime.GOOS != "linux" {
				showByScript(ctx, notice)
				continue
			}
			if bus == nil || !bus.Connected() {
				var err error
				if bus, service, err = n.connect(ctx); err != nil {
					continue
				}
			}
			// A hung service holds a call for ever, unless its connection closes.
			current := bus
			hung := time.AfterFunc(30*time.Second, func() { _ = current.Close() })
			n.deliver(service, notice)
			hung.Stop()
		}
	}
}

func (n *Notifier) connect(ctx context.Context) (*dbus.Conn, notify.Notifier, error) {
	bus, err := connectBus(ctx)
	if err != nil {
		return nil, nil, err
	}
	service, err := notify.New(bus, notify.WithLogger(log.New(io.Discard, "", 0)), notify.WithOnAction(func(s *notify.ActionInvokedSignal) {
		n.mu.Lock()
		notice := n.shown[s.ID]
		n.mu.Unlock()
		if notice.Open != nil {
			notice.Open()
		}
	}))
	if err != nil {
		return nil, nil, errors.Join(err, bus.Close())
	}
	return bus, service, nil
}

func (n *Notifier) deliver(service notify.Notifier, notice Notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, old := range n.shown {
		if old.Key == notice.Key {
			delete(n.shown, id)
			_, _ = service.CloseNotification(id) // the person may have closed it
		}
	}
	if notice.Title == "" {
		return
	}
	body := notice.body()
	if features, err := service.GetCapabilities(); err != nil || slices.Contains(features, "body-markup") {
		body = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(body)
	}
	id, err := service.SendNotification(notify.Notification{
		AppName: "Belay", AppIcon: class, Summary: inert.Line(notice.Title), Body: body,
		Actions:       []notify.Action{notify.NewDefaultAction("Open Belay")},
		Hints:         map[string]dbus.Variant{"desktop-entry": dbus.MakeVariant(class)},
		ExpireTimeout: notify.ExpireTimeoutSetByNotificationServer,
	})
	if err == nil {
		n.shown[id] = notice
	}
}
