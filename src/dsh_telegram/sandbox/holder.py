"""Runs in a new network namespace. Over its standard input it hands out that namespace, and then a socket
for each byte that it is sent. A socket stays in the namespace that made it."""

# The public module takes longer to import than all the rest of this takes to run.
import _socket
import os
import sys


def send(channel: _socket.socket, *descriptors: int) -> None:
    packed = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])


def main() -> None:
    channel = _socket.socket(fileno=0)
    send(channel, *(os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")))
    while request := channel.recv(1):
        fresh = _socket.socket(_socket.AF_INET6 if request == b"6" else _socket.AF_INET)
        send(channel, fresh.fileno())
        fresh.close()


if __name__ == "__main__":
    main()
