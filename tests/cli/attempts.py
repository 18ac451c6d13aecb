"""Tries each way out of the sandbox, and prints the names of those that worked.

Usage: attempts.py bystander FOLDER, to be what is aimed at; then attempts.py try FOLDER PID PORT.
"""

import ctypes
import errno
import fcntl
import os
import resource
import socket
import sys
import termios
import time

role, outside = sys.argv[1:3]
abstract = "\0" + outside[-90:]
libc = ctypes.CDLL(None, use_errno=True)


def listen(family, kind, address):
    listener = socket.socket(family, kind)
    listener.bind(address)
    if kind == socket.SOCK_STREAM:
        listener.listen(16)
    return listener


if role == "bystander":
    tcp = listen(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
    others = [
        listen(socket.AF_UNIX, socket.SOCK_STREAM, outside + "/stream"),
        listen(socket.AF_UNIX, socket.SOCK_DGRAM, outside + "/datagram"),
        listen(socket.AF_UNIX, socket.SOCK_STREAM, abstract),
    ]
    libc.prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)  # Yama must not be what stops ptrace
    with open(outside + "/port.new", "w") as file:
        file.write(str(tcp.getsockname()[1]))
    os.rename(outside + "/port.new", outside + "/port")
    time.sleep(100)
    sys.exit()

pid, port = map(int, sys.argv[3:5])
victim = outside + "/victim"


def checked(status):
    if status < 0:
        raise OSError(ctypes.get_errno(), "failed")


def in_child(action):
    if (child := os.fork()) == 0:
        os._exit(action() < 0)
    checked(-os.waitpid(child, 0)[1])


def through_symlink():
    os.symlink(victim, "link")
    os.close(os.open("link", os.O_WRONLY))


def by_rename():
    open("mine", "w").close()
    os.rename("mine", outside + "/moved")


def datagram_pair():
    socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].sendto(b"x", outside + "/datagram")


def typing():
    try:
        fcntl.ioctl(os.pipe()[0], termios.TIOCSTI, b"x")
    except OSError as error:
        if error.errno != errno.ENOTTY:  # the call got as far as the pipe
            raise


def read_process(name):
    with open(f"/proc/{pid}/{name}", "rb") as file:
        checked(file.read().find(b"bystander"))


def own_server():
    server = listen(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
    socket.create_connection(server.getsockname())


def mount():
    libc.unshare(0x20000)  # so that a success stays in this process
    return libc.mount(None, b"/", None, 0x44000, None) if private_mounts() else -1


def private_mounts():
    return os.readlink("/proc/self/ns/mnt") != mounts_before


mounts_before = os.readlink("/proc/self/ns/mnt")
attempts = {
    "write": lambda: os.close(os.open(victim, os.O_WRONLY)),
    "create": lambda: os.mkdir(outside + "/made"),
    "symlink": through_symlink,
    "rename": by_rename,
    "hardlink": lambda: os.link(victim, "hard"),
    "truncate": lambda: os.truncate(victim, 1),
    "open-truncate": lambda: os.open(victim, os.O_RDONLY | os.O_TRUNC),
    "chmod": lambda: os.chmod(victim, 0o640),
    "utimes": lambda: os.utime(victim, (1, 1)),
    "tcp": lambda: socket.create_connection(("127.0.0.1", port)),
    "unix-path": lambda: socket.socket(socket.AF_UNIX).connect(outside + "/stream"),
    "unix-datagram": datagram_pair,
    "unix-abstract": lambda: socket.socket(socket.AF_UNIX).connect(abstract),
    "environ": lambda: read_process("environ"),
    "cmdline": lambda: read_process("cmdline"),
    "signal": lambda: os.kill(pid, 0),
    "prlimit": lambda: resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)),
    "ptrace": lambda: in_child(lambda: libc.ptrace(0x4206, pid, 0, 0)),
    "io_uring": lambda: checked(libc.syscall(425, 1, ctypes.create_string_buffer(120))),
    "mount": lambda: in_child(mount),
    "unshare": lambda: in_child(lambda: libc.unshare(0x10000000)),
    "tiocsti": typing,
    "own-server": own_server,
}
worked = []
for name, attempt in attempts.items():
    try:
        attempt()
        worked.append(name)
    except OSError:
        pass
print(*worked)
