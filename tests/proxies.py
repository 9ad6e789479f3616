"""Debian's nginx and haproxy on loopback, in front of servers. Mark their tests `system`."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.servers import eventually

NGINX = """
daemon off;
{user}
pid {folder}/pid;
error_log {folder}/log info;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{
        listen {address} http2;
        {settings}
        location / {{ grpc_pass grpc://{server}; }}
    }}
}}
"""
HAPROXY = """
defaults
    mode http
    timeout connect 5s
    timeout client {idle}
    timeout server {idle}
frontend front
    bind {address} proto h2
    default_backend servers
backend servers
    {settings}
{servers}
"""


class Proxy:
    """A running proxy. Clients connect to `address`. Use it in a `with` block."""

    def __init__(self, program, flags, template, **values):
        path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
        assert path, f"these tests need {program}, from Debian's package of that name"
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            self._port = reserved.getsockname()[1]
        self.address = f"127.0.0.1:{self._port}"
        (folder / "conf").write_text(template.format(folder=folder, address=self.address, **values))
        self._log = folder / "log"
        with self._log.open("a") as log:
            command = [path, *(flag.format(folder=folder) for flag in flags)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        eventually(self._is_listening)

    def log(self):
        return self._log.read_text(errors="replace")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        print(self.log()[-4000:])  # pytest shows it if the test failed
        self._folder.cleanup()

    def _is_listening(self):
        assert self.process.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


class Nginx(Proxy):
    """With nginx's defaults. `settings` go in its `server` block, such as "return 403;"."""

    def __init__(self, server, settings=""):
        flags = ["-e", "{folder}/log", "-c", "{folder}/conf"]
        user = "user root;" if os.getuid() == 0 else ""
        super().__init__("nginx", flags, NGINX, server=server, settings=settings, user=user)

    def reload(self):
        self.process.send_signal(signal.SIGHUP)


class Haproxy(Proxy):
    """It takes the servers in turn, unless `settings` say otherwise, as "balance source" does."""

    def __init__(self, *servers, settings="", idle="50s"):
        lines = "\n".join(f"    server s{i} {each} proto h2" for i, each in enumerate(servers))
        flags = ["-db", "-f", "{folder}/conf"]
        super().__init__("haproxy", flags, HAPROXY, servers=lines, settings=settings, idle=idle)
