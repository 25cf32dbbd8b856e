import gi

gi.require_version("Gtk", "3.0")

import gtkform  # noqa: E402, F401
