"""A QEMU machine with no network device, driven through QEMU's monitor and its guest agent."""

import base64
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PATIENCE_S = 300
_KERNEL_OPTIONS = "root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.getty_auto=no"


def wait_for(condition: Callable, what: str, patience_s: float = PATIENCE_S, pause_s: float = 0.5):
    deadline_s = time.monotonic() + patience_s
    while not (result := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"waited {patience_s} s for {what}")
        time.sleep(pause_s)
    return result


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str


class _Channel:
    """The monitor and the agent speak the same JSON."""

    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(PATIENCE_S)
        wait_for(lambda: self._socket.connect_ex(str(path)) == 0, "QEMU to start", 30, 0.05)
        self._lines = self._socket.makefile("rb")

    def call(self, command: str, arguments: dict | None = None):
        self._socket.sendall(json.dumps({"execute": command, "arguments": arguments or {}}).encode() + b"\n")
        for reply in map(json.loads, self._lines):
            if "error" in reply:
                raise RuntimeError(f"{command}: {reply['error']}")
            if "return" in reply:
                return reply["return"]
        raise ConnectionError("QEMU has ended")

    def close(self) -> None:
        self._lines.close()
        self._socket.close()


class Machine:
    def __init__(
        self, image: Path, folder: Path, start_from: Path | None = None, paced: bool = False
    ) -> None:
        """A `paced` machine's clock counts instructions, so a busy host cannot make it miss a deadline."""
        self._image, self._paced = image, paced
        self.disk, self.console = folder / "disk.qcow2", folder / "console.log"
        self._process: subprocess.Popen | None = None
        self._plugged = 0
        backing = ["-b", start_from, "-F", "qcow2"] if start_from else ["-b", image / "root.img", "-F", "raw"]
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", *backing, self.disk], check=True)

    def __enter__(self) -> "Machine":
        return self

    def __exit__(self, *_: object) -> None:
        self.pull_the_plug()

    def boot(self, files: Path | None = None, sticks: tuple[Path, ...] = ()) -> None:
        """`files` is a disk image, which appears at /mnt."""
        # A socket's path may have only 107 bytes.
        with tempfile.TemporaryDirectory() as sockets:
            # Emulating AVX is slower than doing without it. A busy host can trip the hardware watchdog,
            # so that only prints.
            command = f"""
                qemu-system-x86_64 -nodefaults -no-reboot -nic none -display none -m 2048
                -accel tcg -cpu Nehalem -device qemu-xhci,p2=8,p3=8
                -device i6300esb -action watchdog=debug
                -S -qmp unix:{sockets}/monitor,server=on,wait=off
                -chardev socket,id=agent,path={sockets}/agent,server=on,wait=off
                -device virtio-serial -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0
            """.split()
            command += ["-icount", "shift=0"] if self._paced else []
            command += ["-kernel", self._image / "kernel", "-initrd", self._image / "initrd"]
            command += ["-append", _KERNEL_OPTIONS, "-serial", f"file:{self.console}"]
            command += ["-drive", f"file={self.disk},if=virtio,cache=unsafe"]
            command += ["-drive", f"file={files},if=virtio,format=raw,readonly=on"] if files else []
            self._process = subprocess.Popen(command)
            self._monitor, self._agent = _Channel(Path(sockets, "monitor")), _Channel(Path(sockets, "agent"))
        self._monitor.call("qmp_capabilities")
        for stick in sticks:
            self.plug(stick)
        self._monitor.call("cont")
        self._agent.call("guest-ping")
        if files:
            self.run("mount -o ro /dev/vdb /mnt")

    def pull_the_plug(self) -> None:
        """What the guest has not yet written to its disk is lost."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._monitor.close()
            self._agent.close()
            self._process = None

    def wait_until_off(self) -> None:
        self._process.wait(PATIENCE_S)
        self.pull_the_plug()

    def plug(self, stick: Path, read_only: bool = False) -> str:
        self._plugged += 1
        name = f"stick{self._plugged}"
        file = {"driver": "file", "filename": str(stick), "locking": "off"}
        self._monitor.call("blockdev-add", {"node-name": name, "read-only": read_only, **file})
        device = {"driver": "usb-storage", "id": name, "drive": name, "serial": name, "removable": True}
        self._monitor.call("device_add", device)
        return name

    def unplug(self, name: str) -> None:
        self._monitor.call("device_del", {"id": name})

    def start(self, script: str, stdin: bytes = b"") -> int:
        arguments = {"path": "/bin/bash", "arg": ["-euc", script], "capture-output": True}
        arguments["env"] = ["PATH=/usr/local/bin:/usr/sbin:/usr/bin", "LANG=C.UTF-8", "HOME=/root"]
        if stdin:
            arguments["input-data"] = base64.b64encode(stdin).decode()
        return self._agent.call("guest-exec", arguments)["pid"]

    def outcome(self, pid: int) -> Outcome | None:
        status = self._agent.call("guest-exec-status", {"pid": pid})
        if not status["exited"]:
            return None
        out, err = (base64.b64decode(status.get(f"{name}-data", "")).decode() for name in ("out", "err"))
        return Outcome(status.get("exitcode", -status.get("signal", 0)), out, err)

    def attempt(self, script: str, stdin: bytes = b"", patience_s: float = PATIENCE_S) -> Outcome:
        pid, began_s = self.start(script, stdin), time.monotonic()
        while not (done := self.outcome(pid)):
            if (waited_s := time.monotonic() - began_s) > patience_s:
                raise TimeoutError(f"waited {patience_s} s for {script}")
            # Each question takes the guest's only core from the command.
            time.sleep(min(0.05 + waited_s / 10, 2))
        return done

    def run(self, script: str, stdin: bytes = b"", patience_s: float = PATIENCE_S) -> str:
        done = self.attempt(script, stdin, patience_s)
        assert done.code == 0, f"{script}\n{done.out}{done.err}"
        return done.out.strip()
