"""The options by which a team says what it knows, which `check` and `serve` share."""

from typing import TYPE_CHECKING, Annotated, TypedDict

from phishtree.cli.options import option

if TYPE_CHECKING:
    from phishtree.phishing.urls.detector import Detector

_TEAM = "What your team knows"


class TeamOptions(TypedDict, total=False):
    allow: Annotated[list[str], option(_TEAM, "Domains that are low-risk, one a line. Repeatable.", metavar="FILE")]
    block: Annotated[list[str], option(_TEAM, "Domains that are phishing, one a line. Repeatable.", metavar="FILE")]
    brand: Annotated[
        list[str], option(_TEAM, "Trust this domain, and flag its lookalikes. Repeatable.", metavar="DOMAIN")
    ]


def team_detector(model: str | None, team: TeamOptions) -> "Detector":
    from phishtree.phishing.urls.checking import detector_of

    allow = [entry for path in team.get("allow", ()) for entry in _read_entries(path)]
    block = [entry for path in team.get("block", ()) for entry in _read_entries(path)]
    return detector_of(model, allow, block, team.get("brand", ()))


def _read_entries(path: str) -> list[str]:
    from phishtree.phishing.urls.policy.team import entries_of
    from phishtree.table.files.options import ReadOptions
    from phishtree.table.files.text import TextFile
    from phishtree.table.files.unpacking import open_file

    with open_file(path) as file:
        text = TextFile(file.rewound(), file.name, ReadOptions())
        with text.reading() as reader:
            return entries_of(text.lines(reader), file.name)
