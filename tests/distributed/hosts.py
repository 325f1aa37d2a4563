"""Stand-ins for machines on a private network: Linux network namespaces, joined by a bridge.

They are made inside a user namespace, so they need no root and have no way to the real network.
"""

import os
import shutil
import signal
import subprocess
from contextlib import suppress

_STAY = ["sh", "-c", "echo ready && exec sleep infinity"]
_NEW_NETWORK = ["unshare", "--user", "--map-root-user", "--net"]


def can_be_made():
    has_tools = all(map(shutil.which, ("ip", "nsenter", "unshare")))
    return has_tools and not subprocess.run([*_NEW_NETWORK, "true"], capture_output=True).returncode


def kill(process):
    """End a process and all that it started, with no chance to say goodbye."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


class Host:
    """A network namespace. All that is started in it is listed in `started`."""

    def __init__(self, command, started, address=None):
        self.address, self._started = address, started
        self.keeper = self._launch([*command, *_STAY], stdout=subprocess.PIPE)
        assert self.keeper.stdout.readline() == "ready\n"
        target = f"--target={self.keeper.pid}"
        self.enter = ["nsenter", target, "--user", "--net", "--preserve-credentials"]
        self.ip("link set lo up")

    def _launch(self, command, **options):
        process = subprocess.Popen(map(str, command), text=True, start_new_session=True, **options)
        self._started.append(process)
        return process

    def start(self, *command, **options):
        return self._launch([*self.enter, *command], **options)

    def ip(self, command):
        subprocess.run([*self.enter, "ip", *command.split()], check=True)


class Network:
    """A switch to add hosts to. Closing it ends all their processes, and so the namespaces."""

    def __init__(self):
        self._started, self._hosts = [], 0
        self._switch = Host(_NEW_NETWORK, self._started)
        self._switch.ip("link add switch up type bridge")

    def add_host(self):
        self._hosts += 1
        address, port = f"192.0.2.{self._hosts}", f"port{self._hosts}"
        host = Host([*self._switch.enter, "unshare", "--net"], self._started, address)
        self._switch.ip(f"link add {port} type veth peer name eth0 netns {host.keeper.pid}")
        self._switch.ip(f"link set {port} master switch up")
        host.ip(f"address add {address}/24 dev eth0")
        host.ip("link set eth0 up")
        return host

    def close(self):
        for process in self._started:
            if process.returncode is None:
                kill(process)
