"""Usage: name_server.py LOG

A name server on 127.0.0.2, for a test's own network namespace. It puts every host at 127.0.0.1, and
logs the first label of each name.
"""

import socket
import sys
from pathlib import Path

server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.2", 53))
log = Path(sys.argv[1]).open("w", buffering=1)
while True:
    query, client = server.recvfrom(512)
    question = query[12 : query.index(0, 12) + 5]
    wants_ipv4 = question.endswith(b"\0\1\0\1")
    header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, wants_ipv4, 0, 0, 0, 0])
    record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton("127.0.0.1")
    print(question[1 : 1 + question[0]].decode(), file=log)
    server.sendto(header + question + record * wants_ipv4, client)
