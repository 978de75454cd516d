"""Machines made of network namespaces, which need no privileges and reach nothing but each other."""

import asyncio
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

from tests.needs import need

_OWN_NETWORK = ["unshare", "--user", "--map-root-user", "--net"]
_ALL_PROTOCOLS = 3
# A socket stays in the namespace where it was made, whichever process holds it.
_HAND_OVER = """
import socket, sys
parent, *kind = map(int, sys.argv[1:])
made = socket.socket(*kind)
socket.send_fds(socket.socket(fileno=parent), [b"."], [made.fileno()])
"""


class Namespace:
    def __init__(self, pid):
        self.pid = pid
        self.enter = ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]
        self.ip("link set lo up")

    def ip(self, *commands):
        subprocess.run([*self.enter, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)

    def cable(self, other, name, subnet):
        """This end gets the subnet's address 1, and the other its address 2."""
        self.ip(f"link add name {name} type veth peer name {name} netns {other.pid}")
        for number, end in enumerate((self, other), 1):
            end.ip(f"address add {subnet}.{number}/24 dev {name}", f"link set {name} up")

    def socket(self, *kind):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            numbers = [str(int(number)) for number in (theirs.fileno(), *kind)]
            command = [*self.enter, sys.executable, "-I", "-S", "-c", _HAND_OVER, *numbers]
            subprocess.run(command, pass_fds=[theirs.fileno()], check=True)
            return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])

    @contextmanager
    def capture(self, cable):
        """Every frame on a cable, in both directions."""
        frames, loop = bytearray(), asyncio.get_running_loop()

        def read():
            with suppress(OSError):
                while True:
                    frames.extend(tap.recv(2**17))

        with self.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as tap:
            tap.bind((cable, _ALL_PROTOCOLS))
            tap.setblocking(False)
            loop.add_reader(tap, read)
            try:
                yield frames
            finally:
                loop.remove_reader(tap)
                read()


@contextmanager
def namespaces(count):
    need(all(map(shutil.which, ("unshare", "nsenter", "ip", "curl"))), "unshare, nsenter, ip and curl")
    trial = subprocess.run([*_OWN_NETWORK, "ip", "link", "add", "type", "veth"], capture_output=True)
    need(trial.returncode == 0, "user and network namespaces")
    with ExitStack() as stack:
        made = []
        for _ in range(count):
            unshare = [*made[0].enter, "unshare", "--net"] if made else _OWN_NETWORK
            holder = stack.enter_context(
                subprocess.Popen(
                    [*unshare, "sh", "-c", "echo; read _"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
                )
            )
            holder.stdout.readline()
            made.append(Namespace(holder.pid))
        yield made
