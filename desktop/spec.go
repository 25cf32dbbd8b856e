package desktop

import (
	_ "embed"
	"fmt"
	"image"

	"github.com/belay-host/belay/sandbox"
)

var (
	//go:embed settings/gtk.ini
	gtkSettings []byte
	//go:embed settings/gsettings.ini
	gnomeSettings []byte
	//go:embed settings/libreoffice.xcu
	officeSettings []byte
)

// Spec describes a sandbox for an app: a display, the buses, and settings that
// turn accessibility on and animations off. The caller adds the mounts.
func Spec(name string) sandbox.Spec {
	const config = sandbox.Home + "/.config/"
	return sandbox.Spec{
		Name: name, Display: image.Pt(1440, 900), Bus: true,
		Env: []string{
			"GSK_RENDERER=cairo", // there is no GPU, and GTK 4 takes seconds to find that out
			"GDK_BACKEND=x11", "GTK_OVERLAY_SCROLLING=0", "GTK_USE_PORTAL=0", "GIO_USE_VFS=local", "GSETTINGS_BACKEND=keyfile",
			"GTK2_MODULES=gail:atk-bridge", // which later versions have built in
			"QT_QPA_PLATFORM=xcb", "QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1", "QT_ACCESSIBILITY=1",
			"SAL_USE_VCLPLUGIN=gtk3", "ACCESSIBILITY_ENABLED=1", "GNOME_ACCESSIBILITY=1",
		},
		Files: map[string][]byte{
			config + "gtk-3.0/settings.ini":                         gtkSettings,
			config + "gtk-4.0/settings.ini":                         fmt.Appendf(nil, "%sgtk-double-click-time=%d\n", gtkSettings, gtk4DoubleClick.Milliseconds()),
			config + "glib-2.0/settings/keyfile":                    gnomeSettings,
			config + "libreoffice/4/user/registrymodifications.xcu": officeSettings,
		},
	}
}
