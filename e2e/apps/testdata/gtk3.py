import gi

gi.require_version("Gtk", "3.0")

import gtk  # noqa: E402, F401
