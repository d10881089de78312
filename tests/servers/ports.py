"""Loopback ports that the kernel hands to nobody else."""
import socket

holders = []


def reserve():
    """It refuses connections, until a server that sets SO_REUSEADDR listens on it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    holders.append(holder)
    return holder.getsockname()[1]
