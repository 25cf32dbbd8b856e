import gi

gi.require_version("Gtk", "4.0")

import gtkform  # noqa: E402, F401
