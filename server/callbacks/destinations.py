"""Where callbacks may go. The test is on the address of each socket, so no name or spelling gets around it."""

import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

Network = IPv4Network | IPv6Network

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# What `is_global` lets through in some or all versions of Python.
_SPECIAL = [
    ip_network(network)
    for network in (
        "168.63.129.16/32",  # Azure's platform services
        "192.0.0.0/24",  # protocol assignments
        "192.88.99.0/24",  # 6to4 relays
        "224.0.0.0/4",  # multicast
        "2001::/23",  # protocol assignments, Teredo among them
        "2002::/16",  # 6to4
        "3fff::/20",  # documentation
    )
]


class DestinationRefused(OSError):
    """An OSError, so that the client goes on to a host's other addresses."""


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in _NAT64:
        return _is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _SPECIAL)


def is_permitted(host: str, allowed: Sequence[Network]) -> bool:
    """Only an address in its standard spelling can be: the system might read any other in its own way."""
    try:
        address = ip_address(host)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return _is_public(address) or any(address in network for network in allowed)


def guarded_socket(
    allowed: Sequence[Network], destination: tuple[int, int, int, str, tuple[Any, ...]]
) -> socket.socket:
    family, kind, protocol, _, address = destination
    if not is_permitted(str(address[0]), allowed):
        raise DestinationRefused
    return socket.socket(family, kind, protocol)
