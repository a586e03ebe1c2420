"""Generated input can hold any address, so while it runs this process can reach next to none."""

import socket

import curl_cffi


def stay_offline(patch, *ports):
    """Leaves Unix sockets, which PostgreSQL and Redis use, and these stand-ins on 127.0.0.1."""
    look_up = socket.getaddrinfo

    def guarded(method):
        def call(self, *arguments):
            allowed = [("127.0.0.1", port) for port in ports]
            if self.family != socket.AF_UNIX and arguments[-1] not in allowed:
                raise ConnectionRefusedError("This test reaches only its stand-ins.")
            return method(self, *arguments)

        return call

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            no_name()
        return look_up(host, *arguments, **options)

    def no_name(*arguments):
        raise socket.gaierror(socket.EAI_NONAME, "This test looks up no name.")

    def no_curl(*arguments, **options):
        raise curl_cffi.CurlError("This test reaches only its stand-ins.", 7)

    for name in ("connect", "connect_ex", "sendto"):
        patch.setattr(socket.socket, name, guarded(getattr(socket.socket, name)))
    patch.setattr(socket, "getaddrinfo", only_loopback)
    for name in ("gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
        patch.setattr(socket, name, no_name)
    # Yahoo's library connects from C.
    patch.setattr(curl_cffi.Curl, "perform", no_curl)
    patch.setenv("NO_PROXY", "*")
    patch.setenv("no_proxy", "*")
