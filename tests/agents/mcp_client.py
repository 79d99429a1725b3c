"""An agent on the official MCP client, which calls the tool that each message names: mcp_client.py [COMMAND...]."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

command = sys.argv[1:]
server = StdioServerParameters(command=command[0], args=command[1:]) if command else os.environ["RUNTHROUGH_MCP_URL"]


async def answer(name, arguments):
    async with Client(server) as client:
        listed = [tool.name for tool in (await client.list_tools()).tools]
        result = await client.call_tool(name, json.loads(arguments))
    return f"{listed} {'failed' if result.is_error else 'gave'} {result.content[0].text}"


for line in sys.stdin:
    print(json.dumps({"reply": asyncio.run(answer(*json.loads(line)["user"].split(" ", 1)))}))
