"""Decides who may call: by key, by origin and by host name."""

import hashlib
import hmac
import ipaddress
import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from ocrmill.app.settings import Settings
from ocrmill.ocr import OcrmillError

SAFE_METHODS = ("GET", "HEAD")

_HEALTH = ("/healthz", "/readyz")
_WITHOUT_KEY = re.compile(r"/|/healthz|/readyz|/static/[\w.-]+|/v1/signed/[\w-]+")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".svc")


class Access:
    def __init__(self, settings: Settings) -> None:
        self._tenants = [_tenant_of(key) for key in settings.api_key]
        self._allowed_hosts = {_host_of(host) for host in settings.allowed_host}

    def tenant(self, method: str, path: str, headers: Headers) -> str:
        """Returns the caller's tenant, or raises if the caller may not come in."""
        if path in _HEALTH:
            return ""
        if self._is_from_another_site(method, headers):
            raise OcrmillError(
                "forbidden_origin",
                "A web page of another site may not call this server. Behind a proxy, set --allowed-host.",
            )
        if not self._tenants:
            # Any site can point a name of its own at this machine, and so become the same origin.
            host = _host_of(headers.get("host", ""))
            if not (_is_local_name(host) or host in self._allowed_hosts):
                raise OcrmillError(
                    "forbidden_origin", "This server is not known by that name. Set --allowed-host or --api-key."
                )
            return ""
        if _WITHOUT_KEY.fullmatch(path):
            return ""
        scheme, _, key = headers.get("authorization", "").partition(" ")
        tenant = _tenant_of(key.strip())
        if scheme.lower() != "bearer" or not any(hmac.compare_digest(tenant, known) for known in self._tenants):
            raise OcrmillError("unauthorized", "A valid API key is needed. Send it as `Authorization: Bearer KEY`.")
        return tenant

    def _is_from_another_site(self, method: str, headers: Headers) -> bool:
        if method not in SAFE_METHODS and headers.get("sec-fetch-site") == "cross-site":
            return True
        origin = headers.get("origin")
        if origin is None or origin.partition("://")[2] == headers.get("host", ""):
            return False
        return _host_of(origin) not in self._allowed_hosts


def _tenant_of(key: str) -> str:
    return hashlib.sha256(f"ocrmill tenant {key}".encode()).hexdigest()


def _host_of(text: str) -> str:
    try:
        return urlsplit(text if "://" in text else f"//{text}").hostname or ""
    except ValueError:
        return "invalid."


def _is_local_name(host: str) -> bool:
    """Tells whether a name is one that no outsider's DNS can answer for."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
    return True
