"""Who holds which key, and each team's limits: from --api-key, and from --teams-file as it is now."""

import asyncio
import hashlib
import logging
import tomllib
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NoReturn, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ocrmill.app.settings import check_key
from ocrmill.ocr import OcrmillError

METRICS = "metrics"  # The holder of a metrics key, in place of a tenant.

_TEAM = "team:"
_LOOK_SECONDS = 1

log = logging.getLogger(__name__)

_Key = Annotated[str, AfterValidator(check_key)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class _Team(_Strict):
    keys: list[_Key]
    disk_quota_mb: float | None = Field(default=None, gt=0, le=1e9)
    share: float = Field(default=1, ge=0.001, le=1000)


class _TeamsFile(_Strict):
    metrics_keys: list[_Key] = []
    teams: dict[str, _Team] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.teams or self.metrics_keys):  # An editor may empty the file before it writes.
            raise ValueError("It names no team. Add [teams.NAME], with keys = [...]")
        if not all(0 < len(name) <= 64 and name.isprintable() for name in self.teams):
            raise ValueError("A team's name has 1 to 64 printable characters")
        holders = [("metrics_keys", self.metrics_keys), *((name, team.keys) for name, team in self.teams.items())]
        for key, count in Counter(key for _, keys in holders for key in set(keys)).items():
            if count > 1:
                names = " and ".join(name for name, keys in holders if key in keys)
                raise ValueError(f"{names} have a key in common. Give each its own")
        return self


@dataclass
class Teams:
    """A tenant is a team, or a key that is in none. `shares` is changed in place, so the batcher may keep it."""

    path: Path | None = None
    api_keys: list[str] = field(default_factory=list, repr=False)
    fault: str | None = None  # Why the file as it is now is not in force.
    holders: dict[str, str] = field(default_factory=dict)  # Each key's tenant, by the key's hash.
    shares: dict[str, float] = field(default_factory=dict)  # It has every team.
    quota_bytes: dict[str, float] = field(default_factory=dict)

    def load(self) -> None:
        """Raises if the file is faulty."""
        self._apply(_parse(_read(self.path)) if self.path else _TeamsFile.model_construct())

    @property
    def needs_a_key(self) -> bool:
        return bool(self.path or self.api_keys)

    @property
    def heirs(self) -> dict[str, str]:
        """Maps the tenant that each key of a team would be as an --api-key to that team."""
        return {hashed: tenant for hashed, tenant in self.holders.items() if team_of(tenant)}

    def holder_of(self, key: str) -> str | None:
        return self.holders.get(_hashed(key))  # The time that this takes depends only on the hash.

    async def follow_file(self, on_change: Callable[[], Awaitable[None]]) -> NoReturn:
        """Puts the file in force once it has stayed the same for a moment, since it may be seen half written."""
        assert self.path
        seen: str | None = None
        settled: str | None = None
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            try:
                seen, before = await asyncio.to_thread(_read, self.path), seen
                if seen == before and (seen != settled or self.fault):
                    self._apply(_parse(seen))
                    if settled is not None or self.fault:
                        log.info("--teams-file has changed, and now names %d team(s)", len(self.shares))
                    settled, self.fault = seen, None
                    await on_change()
            except OcrmillError as error:
                if error.message != self.fault:
                    log.error("%s The teams stay as they were.", error)
                self.fault = error.message

    def _apply(self, file: _TeamsFile) -> None:
        teams = {_TEAM + name: team for name, team in file.teams.items()}
        self.holders = {_hashed(key): _hashed(key) for key in self.api_keys}
        self.holders |= {_hashed(key): METRICS for key in file.metrics_keys}
        self.holders |= {_hashed(key): tenant for tenant, team in teams.items() for key in team.keys}
        self.quota_bytes = {tenant: team.disk_quota_mb * 2**20 for tenant, team in teams.items() if team.disk_quota_mb}
        self.shares.clear()
        self.shares.update({tenant: team.share for tenant, team in teams.items()})


def team_of(tenant: str) -> str:
    """Gives the team's name, or nothing for a tenant that is no team."""
    return tenant.removeprefix(_TEAM) if tenant.startswith(_TEAM) else ""


def _hashed(key: str) -> str:
    return hashlib.sha256(f"ocrmill tenant {key}".encode()).hexdigest()


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise _faulty(f"{path} cannot be read ({error.strerror}). Check its path and permissions") from None
    except UnicodeDecodeError:
        raise _faulty("It is not in UTF-8. Save it as that") from None


def _parse(text: str) -> _TeamsFile:
    """An error names the place, but never a value, which may be a key."""
    try:
        return _TeamsFile.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise _faulty(f"It is not TOML: {error}. Mend that line") from None
    except ValidationError as error:
        problem = min(error.errors(), key=lambda each: each["type"] == "missing")  # A misspelt name also leaves a gap.
        place, reason = problem["loc"], problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":  # Its name may be a key too.
            known = "keys, disk_quota_mb and share" if place[1:] else "metrics_keys and [teams.NAME]"
            place, reason = place[:-1], f"An entry is misspelt or misplaced. Give only {known}"
        raise _faulty(": ".join(filter(None, (".".join(map(str, place)), reason)))) from None


def _faulty(reason: str) -> OcrmillError:
    return OcrmillError("bad_settings", f"--teams-file: {reason}.")
