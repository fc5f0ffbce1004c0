"""Which shared service a link is on, if any: a shortener, a place where anyone can publish, a paid tenant..."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from phishtree.phishing.urls.lists import read_list
from phishtree.phishing.urls.parse.domains import matching_domains

HIDING_KINDS = ("shortener", "tracker", "gateway")
# These are about the host, whatever follows it. Every other kind is about pages.
HOST_KINDS = ("reserved", "placeholder", "tenant")

# Where a service that is known only from a public list is taken to keep its own pages.
OWN_FOLDERS = (
    *("/login", "/signin", "/sign-in", "/signup", "/sign-up", "/register", "/pricing", "/features", "/about"),
    *("/blog", "/help", "/support", "/contact", "/legal", "/privacy", "/terms", "/templates", "/integrations"),
)
OWN_SUBDOMAINS = ("help", "support", "blog", "status", "community", "developer", "developers", "account", "accounts")


class Service(NamedTuple):
    """A row of a list. `phishing` and `legitimate` count the public training links that it matches."""

    kind: str
    domain: str
    paths: tuple[str, ...] = ()
    phishing: int = 0
    legitimate: int = 0


def written_services() -> Iterator[Service]:
    for kind, *words in read_list("service-paths"):
        paths = tuple(word for word in words if word.startswith("/"))
        yield from (Service(kind, word, paths) for word in words if not word.startswith("/"))


@cache
def services_by_domain() -> dict[str, list[Service]]:
    records = {domain: (int(bad), int(good)) for domain, bad, good in read_list("generated/records")}
    services: dict[str, list[Service]] = {}
    for kind, domain, paths, *_ in written_services():
        services.setdefault(domain, []).append(Service(kind, domain, paths, *records.get(domain, ())))
    for kind, *domains in read_list("generated/services"):
        for domain in domains:
            own = [Service("own", domain, OWN_FOLDERS)] if kind == "published" else []
            services[domain] = [*own, Service(kind, domain, (), *records.get(domain, ()))]
    return services


def service_of(host: str, page: str) -> Service | None:
    """`page` is all that follows the host, from its slash on."""
    services = services_by_domain()
    for domain in matching_domains(host, services):
        for service in services[domain]:
            if _matches(service, host, page):
                return None if service.kind == "own" else service
    return None


def _matches(service: Service, host: str, page: str) -> bool:
    if service.kind in HOST_KINDS:
        return service.kind != "tenant" or host.removeprefix("www.") != service.domain
    if service.paths:
        return _path_pattern(service.paths).match(page) is not None
    if service.kind == "published" and host.removesuffix("." + service.domain) in OWN_SUBDOMAINS:
        return False
    return page.strip("/?#") != ""


@cache
def _path_pattern(paths: tuple[str, ...]) -> re.Pattern[str]:
    choices = "|".join(re.escape(path).replace(r"\*\*", "[^?#]*").replace(r"\*", "[^/?#]*") for path in paths)
    return re.compile(rf"(?:{choices})(?:[/?#]|$)", re.IGNORECASE)


def with_plain_start(page: str) -> str:
    """The spelling that a server acts on: `//s/` and `/%73/` are `/s/`.

    Doubled slashes are left from the first colon on, where they may belong to a link inside the path.
    """
    path = re.match(r"[^?#:]*", page)[0]  # type: ignore[index]  # The pattern matches any text.
    plain = re.sub(r"%(?:3\d|[46][1-9a-f]|[57][0-9a]|2d|5f)", lambda match: unquote(match[0]), path, flags=re.I)
    return re.sub("//+", "/", plain) + page[len(path) :]
