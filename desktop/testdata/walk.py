"""Reads every app's tree with pyatspi; prints the seconds taken and the number of objects."""

import time

import pyatspi


def walk(o):
    _ = o.getRole(), o.name, o.getState().getStates()
    interfaces = o.get_interfaces()
    if "Component" in interfaces:
        o.queryComponent().getExtents(pyatspi.WINDOW_COORDS)
    if "Text" in interfaces:
        text = o.queryText()
        text.getText(0, text.characterCount)
    return 1 + sum(walk(child) for child in o if child is not None)


desktop = pyatspi.Registry.getDesktop(0)
start = time.perf_counter()
count = sum(walk(app) for app in desktop)
print(time.perf_counter() - start, count)
