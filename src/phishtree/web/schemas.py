"""The API's parameters and answers, as the OpenAPI document describes them."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from phishtree.learn.criteria import CRITERIA
from phishtree.learn.settings import Settings
from phishtree.phishing.urls.results import Verdict
from phishtree.table.files.options import ReadOptions
from phishtree.tree.algorithms import Algorithm, Pruning, RegressionLoss, Scoring
from phishtree.web.jobs import TrainingPlan
from phishtree.web.limits import MAX_CELLS, MAX_FOLDS, MAX_TREES, MAX_URLS
from phishtree.workflow.defaults import FOLDS


class Urls(BaseModel):
    urls: list[str] = Field(max_length=MAX_URLS, examples=[["hxxp://paypa1-login.example/verify", "python.org"]])


class FileQuery(BaseModel):
    """What settles an ambiguous file. Each means what the command line's option of that name does."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field("the file", max_length=255, description="What messages call the file.")
    separator: str | None = Field(None, description="One character, or tab.")
    header: bool | None = Field(None, description="Whether the first row holds names.")
    skip: int | None = Field(None, ge=0, le=MAX_CELLS, description="Lines to skip above the table.")
    encoding: str | None = Field(None, description="Such as utf-8, gbk or cp1251.")
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    sheet: str | None = None

    def options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(include=FileQuery.model_fields.keys() - {"name"}), max_cells=MAX_CELLS)


class LinkFileQuery(FileQuery):
    column: str | None = Field(None, description="Check only this column of a table.")
    format: Literal["json", "csv", "report"] = "json"


class TrainingQuery(FileQuery):
    target: str | None = Field(None, description="What to predict; by default the last column.")
    algorithm: Algorithm = Settings.algorithm
    pruning: Pruning | None = Field(None, description="By default the algorithm's own.")
    keep_on_tie: bool = Field(False, description="Post-pruning keeps a subtree that ties with a leaf.")
    criterion: str | None = Field(None, description=f"For CART and forests: {', '.join(CRITERIA)}.")
    folds: int = Field(FOLDS, ge=0, le=MAX_FOLDS, description="Folds of cross-validation; 0 turns it off.")
    max_depth: int | None = Field(None, ge=1, le=MAX_CELLS)
    max_leaf_nodes: int | None = Field(None, ge=2, le=MAX_CELLS)
    scoring: Scoring | None = Field(None, description="The score that chooses the tree's size.")
    class_weight: str | None = Field(None, description="balanced, or weights such as bad=5,good=1.")
    group: str | None = Field(None, description="A column whose equal values stay in one fold.")
    time: str | None = Field(None, description="A column by which only later rows are tested on.")
    min_samples_leaf: int | None = Field(None, ge=1, le=MAX_CELLS)
    trees: int | None = Field(None, ge=1, le=MAX_TREES, description="Trees in a forest, or boosting rounds.")
    loss: RegressionLoss | None = Field(None, description="What boosting minimises, to predict a number.")
    quantile: float = Field(Settings.quantile, gt=0, lt=1, description="Which one, for the quantile loss.")
    seed: int = Field(Settings.random_state, ge=0, lt=2**32)
    task: Literal["classification", "regression"] | None = Field(None, description="Overrules the guess.")
    categorical: list[str] = Field([], description="Columns to take as categories.")
    ignore: list[str] = Field([], description="Columns to leave out.")
    keep: list[str] = Field([], description="Columns to use though they look like identifiers.")
    missing: list[str] = Field([], description="Further words for a missing value: TBD, or age=999 for one column.")

    def options(self) -> ReadOptions:
        return replace(super().options(), missing=self.missing)

    def plan(self) -> TrainingPlan:
        roles = self.model_dump(include={"target", "task", "categorical", "ignore", "keep", "group", "time"})
        settings = self.model_dump(
            include={
                "algorithm",
                "pruning",
                "scoring",
                "max_depth",
                "max_leaf_nodes",
                "min_samples_leaf",
                "criterion",
                "keep_on_tie",
            }
        )
        settings |= {
            "n_estimators": self.trees,
            "random_state": self.seed,
            "loss": self.loss,
            "quantile": self.quantile,
        }
        return TrainingPlan(roles, settings, self.folds, self.class_weight)


class Span(BaseModel):
    """The part `link[start:end]` that a reason quotes."""

    text: str
    start: int
    end: int


class LinkResult(BaseModel):
    url: str = Field(description="The text as given.")
    verdict: Verdict
    probability: float | None = Field(description="Of phishing; null for an invalid link.")
    base_rate: float = Field(description="The share of phishing that the probability assumes.")
    reasons: list[str] = Field(description="Up to three, or the cause of an invalid link.")
    codes: list[str] = Field(description="A stable name for the kind of each reason.")
    parts: list[Span] = Field(description="One for each reason.")
    link: str = Field(description="What was judged: the normal form, with any wrapper taken off.")
    domain: str = Field(description="The registrable domain, or the IP address.")
    domain_start: int


class FileLinkResult(LinkResult):
    """With the other cells of its row: beside these fields in a list, and under `cells` in a report."""

    model_config = ConfigDict(extra="allow")

    found_in: dict[str, str | int] = Field(description="Its file, and its message, part, sheet, line, row or column.")


class FileReport(BaseModel):
    results: list[FileLinkResult]
    domains: list[dict[str, Any]] = Field(description="As `check --by domain` gives them.")
    messages: list[dict[str, Any]] = Field(description="As `check --by message` gives them.")
    notes: list[str] = Field(description="What was read.")
    unexamined: list[str] = Field(description="Each attachment or file that was not examined, and why.")
    columns: list[str] = Field(description="What `column` may be.")
    sheets: list[str] = Field(description="What `sheet` may be.")


class TableOutline(BaseModel):
    columns: list[str]
    tasks: list[Literal["classification", "regression"] | None] = Field(description="By column, were it the target.")
    target: str = Field(description="The column that the file marks as its target, or else the last.")
    sheets: list[str] = Field(description="What `sheet` may be.")
    sheet: str | None = Field(description="The sheet that was read.")
    choices: dict[str, dict[str, Any]] = Field(
        description="By task and algorithm: each setting's values, default first."
    )


class ModelView(BaseModel):
    model: str = Field(description="The text of the model file.")
    explorer: dict[str, Any] | None = Field(description="For the page's tree explorer; null if the tree is too large.")


class TrainingResult(ModelView):
    """With everything else that `phishtree train --json` prints."""

    model_config = ConfigDict(extra="allow")

    rows: int
    target: str
    nodes: int
    leaves: int
    importances: dict[str, float]
    cross_validation: dict[str, Any] | None


class Health(BaseModel):
    status: Literal["ok", "failing"]
    warm: bool = Field(description="False for the first seconds, while checks are slower.")


class Problem(BaseModel):
    detail: str = Field(description="One line that names the cause.")


def _body(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


# Routes read their own bodies, in order to limit them, so the document must be told what they hold.
URLS_BODY = _body("application/json", Urls.model_json_schema())
FILE_BODY = _body("application/octet-stream", {"type": "string", "format": "binary"})
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Bad input, or input past a limit."},
    503: {"model": Problem, "description": "Too many such jobs at once."},
}
