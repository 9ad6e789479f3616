"""The web port: the service over Connect and gRPC-Web, the page, metrics and health."""

from tickwire_server.transports.web.port import WebPort, start_web

__all__ = ["WebPort", "start_web"]
