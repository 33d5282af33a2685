"""From the text of an operation to its reply, under the limits. Nothing here knows of ASGI."""
