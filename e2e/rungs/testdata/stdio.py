"""The least of MCP over standard input and output, for the test plugins."""

import json
import sys
import urllib.request


def fetch(url, method="GET", body=None, headers=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **(headers or {})}, method=method)
    return urllib.request.urlopen(request).read().decode()


def serve(tools):
    """Serves functions by name. Each one's docstring is its description."""
    print("a banner that is not a message", flush=True)
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer(tools, message)}), flush=True)


def answer(tools, message):
    if message["method"] == "initialize":
        info = {"name": "test", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if message["method"] == "tools/list":
        listed = [{"name": f.__name__, "description": f.__doc__ or "", "inputSchema": {"type": "object"}} for f in tools]
        return {"result": {"tools": listed}}
    if message["method"] != "tools/call":
        return {"error": {"code": -32601, "message": "unknown method"}}
    function = next(f for f in tools if f.__name__ == message["params"]["name"])
    try:
        text, failed = function(**message["params"]["arguments"]), False
    except Exception as error:
        text, failed = str(error), True
    return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}
