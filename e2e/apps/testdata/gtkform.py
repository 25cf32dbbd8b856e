"""The order form in GTK 3 or GTK 4, as the module that imports this has required."""

import time

from gi.repository import GLib, Gtk

import order

V4 = Gtk.get_major_version() == 4


def put(parent, child):
    if not V4:
        parent.add(child)
    elif isinstance(parent, Gtk.Box):
        parent.append(child)
    else:
        parent.set_child(child)
    return child


def row(label, widget):
    box = put(page, Gtk.Box(spacing=8))
    put(box, Gtk.Label(label=label))
    return put(box, widget)


def ask():
    dialog = Gtk.MessageDialog(transient_for=window, modal=True, text=order.QUESTION)
    dialog.add_buttons("Cancel", 0, "Keep", 1)

    def answer(_, keep):
        order.saw("keep" if keep == 1 else "cancel")
        status.set_text("Answered")
        dialog.destroy()

    if V4:
        dialog.connect("response", answer)
        dialog.present()
    else:
        answer(dialog, dialog.run())  # a nested main loop, inside the button's action


window = Gtk.Window(title=order.TITLE)
page = put(window, Gtk.Box(orientation=Gtk.Orientation.VERTICAL, spacing=6))
name = row("Name", Gtk.Entry())
row("Password", Gtk.PasswordEntry() if V4 else Gtk.Entry(visibility=False)).set_text("hunter2")
row("Token", Gtk.Entry(visibility=False, text="swordfish"))
size = row("Size", Gtk.DropDown.new_from_strings(order.SIZES) if V4 else Gtk.ComboBoxText())
if V4:
    size.connect("notify::selected", lambda *_: order.saw("size " + order.SIZES[size.get_selected()]))
else:
    for text in order.SIZES:
        size.append_text(text)
    size.set_active(0)
    size.connect("changed", lambda _: order.saw("size " + size.get_active_text()))
amount = row("Amount", Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 10, 1))
amount.set_hexpand(True)
amount.connect("value-changed", lambda _: order.saw(f"amount {amount.get_value():g}"))
gift = put(page, Gtk.CheckButton(label="Gift wrap"))
gift.connect("toggled", lambda _: order.saw("gift"))

bar = put(page, Gtk.Box(spacing=6))
for label, act in order.buttons(lambda text: status.set_text(text), name.get_text, ask).items():
    put(bar, Gtk.Button(label=label, sensitive=label != "Locked")).connect("clicked", lambda _, act=act: act())
status = put(page, Gtk.Label(label="Ready", xalign=0))
clock = put(page, Gtk.Label(label=order.clock(), xalign=0))
GLib.timeout_add(200, lambda: clock.set_text(order.clock()) or True)

store = Gtk.ListStore(str, str)
for parcel in order.PARCELS:
    store.append(parcel)
table = put(put(page, Gtk.ScrolledWindow(min_content_height=200)), Gtk.TreeView(model=store, fixed_height_mode=True))
for i, heading in enumerate(["Item", "Weight"]):
    column = Gtk.TreeViewColumn(heading, Gtk.CellRendererText(), text=i)
    column.set_sizing(Gtk.TreeViewColumnSizing.FIXED)
    column.set_fixed_width(200)
    table.append_column(column)
table.get_selection().connect("changed", lambda _: time.sleep(0.5))  # longer than a double click
table.connect("row-activated", lambda _, path, __: status.set_text("Opened " + store[path][0]))

if V4:  # no action, and no place on the display: only a person can deal with it
    margin = put(page, Gtk.Fixed(overflow=Gtk.Overflow.HIDDEN))
    margin.put(Gtk.CheckButton(label="Out of reach"), -3000, 0)

window.present() if V4 else window.show_all()
GLib.MainLoop().run()
