"""An MCP server and a REST API beside local tools."""

import http.server
import json
import sys
import threading

import pytest

from paddock import Paddock

MCP_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "words", "version": "1"}},
        "tools/list": {"tools": [{"name": "shout", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": params.get("arguments", {}).get("text", "").upper()}]},
    }
    if "id" in request:
        known = request["method"] in results
        answer = {"result": results[request["method"]]} if known else {"error": {"code": -32601, "message": "unknown method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


class Whoami(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(self.headers.get("X-User", "nobody")).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with http.server.HTTPServer(("127.0.0.1", 0), Whoami) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


async def test_all_kinds_of_provider_in_one_run(api, tmp_path):
    def join(words: list[str], /) -> str:
        return " ".join(words)

    mcp, document = tmp_path / "mcp.json", tmp_path / "openapi.json"
    mcp.write_text(json.dumps({"mcpServers": {"words": {"command": sys.executable, "args": ["-c", MCP_SERVER]}}}))
    paths = {"/me": {"get": {"operationId": "me", "responses": {"200": {"description": "The user."}}}}}
    document.write_text(
        json.dumps({"openapi": "3.1.0", "info": {"title": "Users", "version": "1"}, "servers": [{"url": api}], "paths": paths})
    )
    openapi = {"plain": document, "fixed": {"document": document, "url": api, "headers": {"X-User": "bob"}}}
    asked = []

    async with Paddock(mcp=mcp, openapi=openapi) as paddock:
        code = "local.join([await words.shout({text: 'hi'}), await plain.me(), await fixed.me()])"
        result = await paddock.execute(code, providers={"local": [join]}, headers={"plain": {"X-User": "ada"}}, before_call=asked.append)
    assert result.value == "HI ada bob"
    assert [call.provider for call in asked] == ["words", "plain", "fixed", "local"]
