"""A plugin that goes wherever it is told, by the proxy or around it."""

import socket

from stdio import fetch, serve


def get_page(url, method="GET"):
    return fetch(url, method, None if method == "GET" else {})


def get_directly(port):
    with socket.create_connection(("127.0.0.1", int(port)), 5) as connection:
        connection.sendall(b"GET /direct HTTP/1.0\r\n\r\n")
        return connection.recv(100).decode()


serve([get_page, get_directly])
