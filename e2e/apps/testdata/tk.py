"""The order form in Tk, which has no accessibility: all of it is pixels."""

import tkinter as tk

import order


def ask():
    dialog = tk.Toplevel(window)
    dialog.title("Review")
    dialog.transient(window)
    tk.Label(dialog, text=order.QUESTION).pack(padx=20, pady=10)

    def answer(event):
        order.saw(event)
        status["text"] = "Answered"
        dialog.destroy()

    for label in "Cancel", "Keep":
        tk.Button(dialog, text=label, command=lambda label=label: answer(label.lower())).pack(side="left", padx=20)
    dialog.wait_visibility()
    dialog.grab_set()


def row(label, make):
    frame = tk.Frame(window)
    frame.pack(anchor="w", pady=4)
    tk.Label(frame, text=label, width=10, anchor="w").pack(side="left")
    widget = make(frame)
    widget.pack(side="left")
    return widget


def tick():
    clock["text"] = order.clock()
    window.after(200, tick)


window = tk.Tk()
window.title(order.TITLE)
window.option_add("*Font", "{DejaVu Sans} 11")
name = row("Name", tk.Entry)
name.insert(0, "Nobody")
row("Password", lambda frame: tk.Entry(frame, show="•")).insert(0, "hunter2")
size = tk.StringVar(value=order.SIZES[0])
row("Size", lambda frame: tk.OptionMenu(frame, size, *order.SIZES, command=lambda text: order.saw("size " + text)))
tk.Checkbutton(window, text="Gift wrap", command=lambda: order.saw("gift")).pack(anchor="w")

bar = tk.Frame(window)
bar.pack(pady=8)
for label, act in order.buttons(lambda text: status.config(text=text), name.get, ask).items():
    tk.Button(bar, text=label, command=act, state="disabled" if label == "Locked" else "normal").pack(side="left", padx=4)
status, clock = tk.Label(window, text="Ready"), tk.Label(window)
status.pack(anchor="w", pady=12)
clock.pack(anchor="w", pady=12)
tick()
window.mainloop()
