"""A library's loans, as an MCP server. With a transport and a port as its arguments it serves HTTP."""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("loans")
loans = []


@server.tool()
def lend(book: int) -> str:
    """Lend a book."""
    if book > 100:
        raise ToolError("no such book")
    loans.append(book)
    return f"loan {len(loans)} is book {book}"


@server.tool()
def wipe_loans() -> str:
    """Forget every loan."""
    loans.clear()
    return "wiped"


if sys.argv[1:]:
    server.run(sys.argv[1], port=int(sys.argv[2]))
else:
    server.run()
