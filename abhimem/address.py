"""Whether the server may listen where the settings say."""

import ipaddress

from abhimem.errors import BadInput
from abhimem.home.settings import Settings


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def port_taken(settings: Settings) -> str:
    return (
        f"Port {settings.port} is taken by another program. Stop that, or set `port` in"
        f" {settings.file} (or ABHIMEM_PORT) and run `abhimem install` again."
    )


def check_exposure(settings: Settings) -> None:
    if not is_loopback(settings.host) and not settings.token:
        raise BadInput(
            f"Binding to {settings.host} opens the memory to other machines,"
            " so it needs a token that"
            f" you set: `token` in {settings.file}, or ABHIMEM_TOKEN. Put TLS in front of it too."
        )
