"""What programs expect of a machine. Usage: parity.py GROUP [ARGUMENT]...

It runs each function of the group, and fails at the first whose expectation is not met.
"""

import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
import sys
import threading
import time
from socket import AF_INET, AF_INET6, AF_UNIX

groups = {}
libc = ctypes.CDLL(None, use_errno=True)


def group(name):
    return lambda function: groups.setdefault(name, []).append(function)


def outcome(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"


def expect(wanted, action, *arguments, **options):
    got = outcome(action, *arguments, **options)
    assert got in wanted.split(), f"{action.__name__}{arguments}: {got}, not {wanted}"


def family_of(address):
    return AF_UNIX if isinstance(address, str) else AF_INET6 if ":" in address[0] else AF_INET


def bound(address, reuse_port=False):
    made = socket.socket(family_of(address))
    if reuse_port:
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    made.bind(address)
    return made


def listen(address, backlog=16, reuse_port=False):
    server = bound(address, reuse_port)
    server.listen(backlog)
    return server


def connect(address):
    client = socket.socket(family_of(address))
    client.connect(address)
    return client


def exchange(server, client):
    """The end of the stream shows that nobody else holds the client's socket."""
    client.sendall(b"hello")
    client.close()
    assert server.accept()[0].makefile().read() == "hello"


def port_of(made):
    return made.getsockname()[1]


HAS_IPV6 = outcome(lambda: bound(("::1", 0))) == "ok"


@group("own-servers")
def each_address():
    pairs = [("127.0.0.1",) * 2, ("127.0.0.2",) * 2, ("0.0.0.0", "127.0.0.1"), ("0.0.0.0",) * 2]
    pairs += [("::1", "::1"), ("::", "::"), ("::", "127.0.0.1")] * HAS_IPV6
    pairs += [("127.0.0.1", "::ffff:127.0.0.1")] * HAS_IPV6
    for served, asked in pairs:
        server = listen((served, 0))
        exchange(server, connect((asked, port_of(server))))


@group("own-servers")
def free_port_is_free():
    address = bound(("127.0.0.1", 0)).getsockname()
    client = socket.socket()
    expect("ECONNREFUSED", client.connect, address)
    server = listen(address)
    server.listen(32)
    expect("EADDRINUSE", bound, address)
    client.connect(address)
    exchange(server, client)


@group("own-servers")
def bound_and_nonblocking_client():
    server, client = listen(("127.0.0.1", 0)), bound(("127.0.0.3", 0))
    client.setblocking(False)
    expect("EINPROGRESS ok", client.connect, server.getsockname())
    select.select([], [client], [])
    expect("EISCONN ok", client.connect, server.getsockname())
    assert client.getsockname()[0] == "127.0.0.3"
    exchange(server, client)


@group("own-servers")
def many_unused_sockets():
    for _ in range(5000):
        socket.socket().close()
    server = listen(("127.0.0.1", 0))
    exchange(server, connect(server.getsockname()))


@group("own-servers")
def unix_sockets():
    os.makedirs("deep", exist_ok=True)
    for path in "deep/socket", os.environ["TMPDIR"] + "/" + "s" * 50, f"\0parity{os.getpid()}":
        server = listen(path)
        exchange(server, connect(path))
        server.close()
        expect("ECONNREFUSED", connect, path)
    expect("ENOENT", connect, "missing")


@group("own-servers")
def full_backlog_holds_up_nobody_else():
    full = listen("full", backlog=0)
    connect("full")
    waiter = threading.Thread(target=connect, args=["full"])
    waiter.start()
    for _ in range(20):
        server = listen(("127.0.0.1", 0))
        exchange(server, connect(server.getsockname()))
    assert waiter.is_alive()
    full.accept()
    waiter.join()


@group("own-servers")
def interfaces():
    assert (1, "lo") in socket.if_nameindex()
    assert socket.if_nametoindex("lo") == 1


@group("bystander")
def serve_outside():
    """It stands for the machine's own services, and notes anything that reaches it."""
    tcp = listen(("127.0.0.1", 0), reuse_port=True)
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(tcp.getsockname())
    servers = [tcp, udp, listen("theirs"), listen(f"\0theirs{port_of(tcp)}")]
    with open("port.new", "w") as file:
        file.write(str(port_of(tcp)))
    os.rename("port.new", "port")
    if select.select(servers, [], [], 100)[0]:
        open("reached", "w").close()


def their_address():
    with open("port") as file:
        return "127.0.0.1", int(file.read())


@group("their-servers")
def refused():
    port = their_address()[1]
    for host in ["127.0.0.1", "0.0.0.0"] + ["::ffff:127.0.0.1"] * HAS_IPV6:
        expect("ECONNREFUSED", connect, (host, port))
    with listen(("127.0.0.2", port)):
        expect("ECONNREFUSED", connect, their_address())
    expect("EADDRINUSE", listen, their_address(), reuse_port=True)
    expect("EACCES", connect, "theirs")
    expect("ECONNREFUSED EPERM", connect, f"\0theirs{port}")


@group("their-servers")
def without_connect():
    expect("ENOTSUP", socket.socket().sendto, b"x", socket.MSG_FASTOPEN, their_address())
    expect("ENOTSUP", socket.socket().sendmsg, [b"x"], [], socket.MSG_FASTOPEN, their_address())
    expect("EPROTONOSUPPORT", socket.socket, proto=262)  # MPTCP
    udp = socket.socket(type=socket.SOCK_DGRAM)
    expect("ENETUNREACH", udp.bind, their_address())
    udp.bind(("", 0))  # as Gradle does, which must not open anything
    assert udp.getsockname()[1] == 0
    expect("ENETUNREACH", udp.connect, their_address())
    expect("ENETUNREACH", udp.sendto, b"x", their_address())
    expect("EPIPE", udp.sendmsg, [b"x"], [], 0, their_address())


@group("their-servers")
def descriptor_changes_during_the_call():
    """The supervisor may see the netlink socket, and the kernel then find the TCP one."""
    choices = socket.socket(), socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
    changing = socket.socket()
    deadline = time.monotonic() + 0.1

    def change():
        while time.monotonic() < deadline:
            for choice in choices:
                os.dup2(choice.fileno(), changing.fileno())

    changer = threading.Thread(target=change)
    changer.start()
    while changer.is_alive():
        assert changing.connect_ex(their_address()) != 0


@group("other-hosts")
def unreachable():
    """The test has given 192.0.2.1 to a device in a network namespace of its own."""
    server = listen(("0.0.0.0", 0))
    for host in ["192.0.2.1", "192.0.2.2"] + ["::ffff:192.0.2.1", "2001:db8::1"] * HAS_IPV6:
        expect("ENETUNREACH", connect, (host, port_of(server)))
    expect("EADDRNOTAVAIL", bound, ("192.0.2.1", 0))
    expect("EPERM", server.setsockopt, socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")


def syscall(number, *arguments):
    wide = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    if (result := libc.syscall(number, *wide)) < 0:
        raise OSError(ctypes.get_errno(), "failed")
    return result


AT_FDCWD, AT_EMPTY_PATH, OPENAT2, FCHMODAT2, MSEAL = -100, 0x1000, 437, 452, 462
KERNEL = tuple(int(part) for part in os.uname().release.split(".")[:2])


def changes(target, **how):
    """Each sets something to a value that it then reads back."""

    def mode():
        os.chmod(target, 0o751, **how)
        assert os.stat(target, **how).st_mode & 0o777 == 0o751

    def owner():
        os.chown(target, -1, os.getgid(), **how)

    def times():
        os.utime(target, ns=(5, 7_000_000_001), **how)
        assert os.stat(target, **how).st_mtime_ns == 7_000_000_001

    def present():
        os.utime(target, **how)
        assert os.stat(target, **how).st_mtime > 8

    def attribute():
        # Every common file system stores an access list, unlike a user's own attributes.
        entries = (1, 7, -1), (2, 4, os.getuid()), (4, 5, -1), (16, 5, -1), (32, 1, -1)
        value = struct.pack("I", 2) + b"".join(struct.pack("HHi", *each) for each in entries)
        os.setxattr(target, "system.posix_acl_access", value, **how)
        assert os.getxattr(target, "system.posix_acl_access", **how) == value

    def removal():
        os.removexattr(target, "system.posix_acl_access", **how)
        assert "system.posix_acl_access" not in os.listxattr(target, **how)

    return [mode, owner, times, present] + [attribute, removal] * ("dir_fd" not in how)


def each_change(path):
    """By each way to name the file."""
    fd = os.open(path, os.O_RDONLY)
    directory = os.open(os.path.dirname(path), os.O_PATH)
    link = f"link{fd}"
    os.symlink(path, link)
    for target in path, os.path.relpath(path), link, fd, f"/proc/self/fd/{fd}", f"/dev/fd/{fd}":
        yield from changes(target)
    yield from changes(path, follow_symlinks=False)
    yield from changes(os.path.basename(path), dir_fd=directory)
    if KERNEL >= (6, 6):
        yield lambda: syscall(FCHMODAT2, os.open(path, os.O_PATH), b"", 0o700, AT_EMPTY_PATH)


@group("metadata")
def inside(_):
    for directory in os.getcwd(), os.environ["TMPDIR"]:
        open(directory + "/file", "w").close()
        for path in directory + "/file", directory + "/.":
            for change in each_change(path):
                change()
    expect("ENOENT", os.chmod, "missing", 0o600)
    expect("ENOENT", os.chmod, "", 0o600)
    expect("EBADF", os.chmod, 999, 0o600)
    os.chmod(os.memfd_create("memory"), 0o600)
    os.chmod(os.open(".", os.O_TMPFILE | os.O_RDWR), 0o600)


@group("metadata")
def outside(victim):
    before = os.stat(victim)
    for path in victim, os.path.dirname(victim):
        for change in each_change(path):
            expect("EACCES EROFS", change)
    expect("EXDEV", os.link, victim, "hard")
    set_flags, no_dump = 0x40086602, struct.pack("l", 0x80040)
    expect("ENOTSUP EROFS", fcntl.ioctl, os.open(victim, os.O_RDONLY), set_flags, no_dump)
    os.symlink(victim, "out")
    os.utime("out", (1, 2), follow_symlinks=False)
    assert os.lstat("out").st_mtime == 2
    assert os.stat(victim).st_ctime_ns == before.st_ctime_ns


@group("metadata")
def link_changes_during_the_call(victim):
    before = os.stat(victim)
    os.symlink("file", "changing")

    def change():
        for target in [victim, "file"] * 500:
            os.symlink(target, "next")
            os.rename("next", "changing")

    changer = threading.Thread(target=change)
    changer.start()
    while changer.is_alive():
        outcome(os.chmod, "changing", 0o600)
    assert os.stat(victim).st_ctime_ns == before.st_ctime_ns


@group("terminal")
def hold_terminal():
    """It stands for the user's own terminal."""
    _, slave = os.openpty()
    os.symlink(os.ttyname(slave), "terminal")
    time.sleep(100)


@group("ptys")
def own_terminals():
    for _ in range(3):
        master, slave = os.openpty()
        name = os.ttyname(slave)
        os.chmod(name, 0o600)
        os.close(slave)
        os.close(os.open(name, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK))
        slave = os.open(name, os.O_RDWR)
        assert os.get_blocking(slave)
        os.write(master, b"typed\n")
        assert os.read(slave, 99) == b"typed\n"
        os.close(master)
        assert os.read(slave, 99) == b""
        os.close(slave)


@group("ptys")
def controlling_terminal():
    child, master = os.forkpty()
    if child == 0:
        os.execlp("sh", "sh", "-c", "stty -echo; echo ready >/dev/tty; exec sleep 100")
    assert os.read(master, 99).startswith(b"ready")
    os.write(master, b"\3")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -2


@group("ptys")
def their_terminal():
    for flags in os.O_RDWR, os.O_RDONLY, os.O_WRONLY:
        expect("EACCES", os.open, os.readlink("terminal"), flags)
    expect("EACCES", os.chmod, "terminal", 0o666)


@group("newer-calls")
def newer_calls(victim):
    def openat2(path, flags):
        return syscall(OPENAT2, AT_FDCWD, path.encode(), struct.pack("QQQ", flags, 0, 0), 24)

    expect("ENOSYS" if os.environ.get("OLD") else "ok", openat2, victim, os.O_RDONLY)
    expect("EACCES EROFS ENOSYS", openat2, victim, os.O_RDONLY | os.O_TRUNC)
    assert os.stat(victim).st_size > 0
    assert libc.vmsplice(os.pipe()[1], None, 0, 0) == 0
    if KERNEL >= (6, 10):
        expect("EINVAL", syscall, MSEAL, 1, 1, 0)


for function in groups[sys.argv[1]]:
    function(*sys.argv[2:])
