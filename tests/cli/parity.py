"""What programs expect of a machine. Usage: parity.py GROUP [ARGUMENT]...

It runs each function of the group, and fails at the first whose expectation is not met.
"""

import errno
import os
import select
import socket
import sys
import threading
import time
from socket import AF_INET, AF_INET6, AF_UNIX

groups = {}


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


for function in groups[sys.argv[1]]:
    function(*sys.argv[2:])
