"""A window that shows a legible password field once /tmp/show exists."""

import os

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Atk, GLib, Gtk

window = Gtk.Window(title="Late", default_width=400, default_height=200)
window.add(Gtk.Label(label="Sign in"))


def show():
    if not os.path.exists("/tmp/show"):
        return True
    window.remove(window.get_child())
    entry = Gtk.Entry(text="serow-5512")
    entry.get_accessible().set_role(Atk.Role.PASSWORD_TEXT)
    window.add(entry)
    window.show_all()
    GLib.idle_add(lambda: open("/tmp/shown", "w").close(), priority=GLib.PRIORITY_LOW)
    return False


GLib.timeout_add(20, show)
window.show_all()
Gtk.main()
