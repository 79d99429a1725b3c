"""A shop's own Python functions, as an MCP server. With a port as its argument it serves HTTP."""

import sys
from collections import defaultdict

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop")
databases = defaultdict(lambda: {"orders": {"A1": 20}, "refunds": []})


def database(context: Context) -> dict:
    return databases[context.request_context.meta["runthrough/session"]]


@server.tool()
def refund(order: str, context: Context) -> dict:
    """Pay an order back."""
    data = database(context)
    if order not in data["orders"]:
        raise ToolError(f"there is no order {order}")
    data["refunds"].append({"order": order, "amount": data["orders"][order]})
    return data["refunds"][-1]


@server.tool()
def dump_database(context: Context) -> dict:
    """Show all the data."""
    return database(context)


if sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
