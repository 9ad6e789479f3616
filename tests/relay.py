"""A loopback relay that loses requests, replies or whole connections on command."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, address):
        host, _, port = address.rpartition(":")
        self._target = host, int(port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.connections = self.bytes_from_server = 0
        self._open, self._muted, self._traps = set(), set(), set()
        self.delay = 0.0
        threading.Thread(target=self._accept, daemon=True).start()

    def lose_next(self, what):
        """Swallow the next "request" or "reply", and cut its connection."""
        self._traps.add(what)

    def cut(self):
        for end in list(self._open):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mute(self):
        """Let the open connections fall silent without closing, as a pulled cable does."""
        self._muted |= self._open

    def refuse_new_connections(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.refuse_new_connections()
        self.cut()

    def _accept(self):
        while True:
            try:
                client = self._listener.accept()[0]
            except OSError:
                return
            try:
                server = socket.create_connection(self._target)
            except OSError:
                client.close()
                continue
            self.connections += 1
            self._open |= {client, server}
            for ends in ((client, server, "request"), (server, client, "reply")):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, what):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if what in self._traps and len(data) > 50:  # shorter ones are only HTTP/2's own
                    self._traps.discard(what)
                    break
                if source not in self._muted:
                    self.bytes_from_server += len(data) * (what == "reply")
                    threading.Event().wait(self.delay)
                    sink.sendall(data)
        if source not in self._muted:
            for end in (source, sink):
                with contextlib.suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)
            self._open.discard(source)
            source.close()
