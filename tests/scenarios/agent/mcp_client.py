"""Makes the tool calls in its argument through the official MCP client, and prints the answers."""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def ask(calls: list[tuple[str, dict[str, Any]]]) -> list[dict[str, Any]]:
    server = StdioServerParameters(command="tracer-guard", args=["mcp"], env=dict(os.environ))
    async with stdio_client(server) as (read, write), ClientSession(read, write) as session:
        await session.initialize()
        answers = [(await session.list_tools()).model_dump(mode="json", by_alias=True)]
        for name, arguments in calls:
            try:
                result = await session.call_tool(name, arguments)
                answers.append(result.model_dump(mode="json", by_alias=True))
            except Exception as error:
                answers.append({"isError": True, "refused": str(error)})
        return answers


print(json.dumps(asyncio.run(ask(json.loads(sys.argv[1])))))
