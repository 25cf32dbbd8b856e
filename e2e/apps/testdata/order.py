"""What the order form does, whichever toolkit draws it. It logs each event beside itself."""

import os
import signal
import time

SIZES = ["Small", "Medium", "Large"]
PARCELS = [(f"Parcel {n}", f"{n * 3} kg") for n in range(1, 5001)]
TITLE = "Order form"
QUESTION = "Keep the order?"


def saw(event):
    with open(os.path.join(os.path.dirname(__file__), "log.txt"), "a", encoding="utf-8") as log:
        log.write(event + "\n")


def clock():
    return f"Tick {int(time.monotonic()) % 1000}"


def buttons(show, name, ask):
    """The buttons, by label. Locked is disabled, and Idle has no effect that can be seen."""

    def save():
        saw("save " + name())
        show("Saved " + name()[:20])

    def do(event, shown):
        saw(event)
        show(shown)

    return {
        "Save": save,
        "Idle": lambda: saw("idle"),
        "Locked": lambda: saw("locked"),
        "Review": ask,
        "Send": lambda: do("send", "Dispatched"),
        "Delete": lambda: do("delete", "Emptied"),
        "Hang": lambda: time.sleep(600),
        "Crash": lambda: os.kill(os.getpid(), signal.SIGKILL),
    }
