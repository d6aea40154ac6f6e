"""Decides who may call: by key, by origin and by host name."""

import ipaddress
import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from ocrmill.app.settings import Settings
from ocrmill.app.teams import METRICS, Teams, team_of
from ocrmill.ocr import OcrmillError

SAFE_METHODS = ("GET", "HEAD")

_HEALTH = ("/healthz", "/readyz")
_WITHOUT_KEY = re.compile(r"/|/healthz|/readyz|/static/[\w.-]+|/v1/signed/[\w-]+")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".svc")


class Access:
    def __init__(self, settings: Settings, teams: Teams) -> None:
        self._teams = teams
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
        if not self._teams.needs_a_key:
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
        tenant = self._teams.holder_of(key.strip())
        if scheme.lower() != "bearer" or tenant is None:
            raise OcrmillError("unauthorized", "A valid API key is needed. Send it as `Authorization: Bearer KEY`.")
        if tenant == METRICS and path != "/metrics":
            raise OcrmillError("forbidden_key", "This key reads only /metrics. Use a team's key.")
        if team_of(tenant) and path == "/metrics":
            raise OcrmillError(
                "forbidden_key", "/metrics tells of all teams. Use one of the `metrics_keys`, or /stats."
            )
        return tenant

    def _is_from_another_site(self, method: str, headers: Headers) -> bool:
        if method not in SAFE_METHODS and headers.get("sec-fetch-site") == "cross-site":
            return True
        origin = headers.get("origin")
        if origin is None or origin.partition("://")[2] == headers.get("host", ""):
            return False
        return _host_of(origin) not in self._allowed_hosts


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
