agentpipe-bundle(7)

# NAME

agentpipe-bundle - the archive that runs on any Linux, and its wheel

# DESCRIPTION

*contrib/setup bundle* writes _build/agentpipe-VERSION-linux-ARCH.tar.gz_, and
its checksum in a _.sha256_ file. It needs Debian or Ubuntu, on x86-64 or
AArch64. *contrib/setup wheel* also wraps the archive for *pipx install* _WHEEL_
and *uvx --from* _WHEEL_ *agent-exec*.

The archive has one top directory. Unpack it anywhere, as any user, and put its
_bin_ on *PATH* or make symbolic links to the programs. A program that is copied
out of the directory does not run.

*agent-run*, *agent-tools*, *agent-session* and *agent-render* are hard links to one
file, which saves a run about 1 MiB of memory. The file acts by its name, so do not
rename it. A wheel cannot hold links, and has four copies.

The bundle has its own glibc, libraries and ripgrep, in _lib/agentpipe/runtime_.
From the system it needs a kernel that can run the sandbox, _/proc_, _/dev_ and a
temporary directory. Commands still use the system's shell, git and toolchains,
and get no variable that points into the bundle. Tools can read the bundle's
programs and libraries, but cannot change them, even inside the workspace.

# TLS

Unless *CURL_CA_BUNDLE* or *SSL_CERT_FILE* names one, the bundle uses the first
of these CA files that exists, and its own copy of Mozilla's list if none does:

- _/etc/ssl/certs/ca-certificates.crt_
- _/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem_
- _/etc/pki/tls/certs/ca-bundle.crt_
- _/etc/ssl/ca-bundle.pem_
- _/etc/ssl/cert.pem_

It also trusts the hashed certificates in _/etc/ssl/certs_. It does not read the
system's _openssl.cnf_.

# PLUGINS

A plugin runs on the bundle's glibc, so it must be built for glibc, of that
version or an older one. Its other libraries come from the bundle if they are
there, and otherwise from the system. The bundle's libcurl speaks only HTTP and
HTTPS.

# UPDATES

The system's security updates do not reach the bundle. Build it again on an
updated machine, or install the package of *contrib/setup deb*, which links the
system's libraries.

_share/doc/agentpipe/licenses_ has the version and the notices of each package
that the bundle contains. The same source and the same packages give the same
archive, byte for byte.

# SEE ALSO

*agentpipe*(7), *agentpipe-plugins*(7), *agentpipe-sandbox*(7)
