"""A chat whose recipient changes once a file named "switch" appears beside it."""

import os

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import GLib, Gtk

import order


def row(*widgets):
    box = Gtk.Box(spacing=8)
    page.add(box)
    for widget in widgets:
        box.add(widget)


def watch():
    if os.path.exists(os.path.join(os.path.dirname(__file__), "switch")):
        send.set_label("Send to Bo")
    return True


window, page = Gtk.Window(title="Chat"), Gtk.Box(orientation=Gtk.Orientation.VERTICAL, spacing=6)
window.add(page)
row(Gtk.Label(label="Card number"), Gtk.Entry())
row(Gtk.Label(label="Security code"), Gtk.Entry())
message, send = Gtk.Entry(), Gtk.Button(label="Send to Ana")
message.connect("activate", lambda _: order.saw(send.get_label()))
row(Gtk.Label(label="Message"), message, send)
GLib.timeout_add(100, watch)
window.show_all()
GLib.MainLoop().run()
