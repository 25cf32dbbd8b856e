"""The order form in Qt."""

from PyQt5 import QtCore, QtWidgets as Q

import order


def ask():
    box = Q.QMessageBox(Q.QMessageBox.Question, "Review", order.QUESTION, parent=window)
    box.addButton("Cancel", Q.QMessageBox.RejectRole)
    box.addButton("Keep", Q.QMessageBox.AcceptRole)
    order.saw("keep" if box.exec() == 1 else "cancel")
    status.setText("Answered")


app = Q.QApplication([])
window = Q.QWidget(windowTitle=order.TITLE)
form = Q.QFormLayout(window)
name = Q.QLineEdit()
form.addRow("Name", name)
form.addRow("Password", Q.QLineEdit("hunter2", echoMode=Q.QLineEdit.Password))
form.addRow("Token", Q.QLineEdit("swordfish", echoMode=Q.QLineEdit.Password))
size = Q.QComboBox()
size.addItems(order.SIZES)
size.currentTextChanged.connect(lambda text: order.saw("size " + text))
form.addRow("Size", size)
form.addRow("Amount", Q.QSlider(QtCore.Qt.Horizontal, maximum=10, valueChanged=lambda n: order.saw(f"amount {n}")))
form.addRow(Q.QCheckBox("Gift wrap", toggled=lambda _: order.saw("gift")))

bar = Q.QHBoxLayout()
for label, act in order.buttons(lambda text: status.setText(text), name.text, ask).items():
    bar.addWidget(Q.QPushButton(label, enabled=label != "Locked", clicked=lambda _, act=act: act()))
form.addRow(bar)
status, clock = Q.QLabel("Ready"), Q.QLabel(order.clock())
form.addRow(status)
form.addRow(clock)
timer = QtCore.QTimer(interval=200, timeout=lambda: clock.setText(order.clock()))
timer.start()

table = Q.QTableWidget(len(order.PARCELS), 2, editTriggers=Q.QTableWidget.NoEditTriggers)
table.setHorizontalHeaderLabels(["Item", "Weight"])
for y, parcel in enumerate(order.PARCELS):
    for x, text in enumerate(parcel):
        table.setItem(y, x, Q.QTableWidgetItem(text))
table.cellDoubleClicked.connect(lambda y, _: status.setText("Opened " + order.PARCELS[y][0]))
form.addRow(table)

window.show()
app.exec()
