"""Puts the Python SDK's client at the service of a Go test.

It takes its settings as one JSON argument, reads an order per line and prints
an answer per line, as driver.mjs does.
"""

import json
import sys
from contextlib import asynccontextmanager

import anyio
import httpx
from mcp import ClientSession, McpError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

settings = json.loads(sys.argv[1])


def say(**message):
    print(json.dumps(message), flush=True)


async def hear(message):
    # The client hands over what it cannot parse, and otherwise says nothing of it.
    if isinstance(message, Exception):
        say(error=f"the client could not read a message: {message!r}")
    elif isinstance(message.root, types.ToolListChangedNotification):
        say(notified=True)


async def consent(_context, _question):
    return types.ElicitResult(action="accept", content={"confirm": True})


@asynccontextmanager
async def transport():
    if settings["command"]:
        program, *args = settings["command"]
        async with stdio_client(StdioServerParameters(command=program, args=args)) as streams:
            yield streams
        return
    # The Go test has the deadlines, and a proxy in the environment is not for loopback.
    async with httpx.AsyncClient(headers=settings["headers"], timeout=None, trust_env=False) as web:
        async with streamable_http_client(settings["url"], http_client=web) as (read, write, _):
            yield read, write


@asynccontextmanager
async def connect():
    """Opens a protocol session. Over HTTP, the SDK sends a DELETE on the way out."""
    async with transport() as (read, write):
        async with ClientSession(read, write, elicitation_callback=consent, message_handler=hear) as session:
            agreed = await session.initialize()
            yield session, agreed.protocolVersion


async def orders():
    async for line in anyio.wrap_file(sys.stdin):
        yield json.loads(line)


async def carry_out(session, order):
    try:
        if "name" in order:
            result = await session.call_tool(order["name"], order["arguments"])
        else:
            result = await session.list_tools()
    except McpError as error:
        return {"error": str(error)}
    return {"result": result.model_dump(mode="json", by_alias=True, exclude_none=True)}


async def one_session():
    async with connect() as (session, version):
        say(version=version)
        async for order in orders():
            answer = await carry_out(session, order)
            say(**answer)


async def session_per_call():
    """Speaks only once a session is closed, so the test never gets ahead of a DELETE."""
    async with connect() as (session, version):
        # notifications/initialized is sent in the background. Waiting for a reply
        # keeps the DELETE from overtaking it.
        await session.send_ping()
    say(version=version)
    async for order in orders():
        async with connect() as (session, _):
            answer = await carry_out(session, order)
        say(**answer)


anyio.run(session_per_call if settings["sessionPerCall"] else one_session)
