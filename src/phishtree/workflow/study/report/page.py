"""Fill the report's template."""

from pathlib import Path

import jinja2

from phishtree import __version__
from phishtree.render import explorer
from phishtree.runtime.output import printable
from phishtree.workflow.cross_validation import predict_held_out
from phishtree.workflow.study import wording
from phishtree.workflow.study.comparison import Study
from phishtree.workflow.study.report import axes, charts
from phishtree.workflow.tracing import explorer_rankings
from phishtree.workflow.training import importances

MOST_FEATURES = 10

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"share": "{:.2%}".format, "count": "{:,}".format, "printable": printable}
_TEMPLATES.globals |= {"wording": wording, "axes": axes, "version": __version__}


def report_html(study: Study) -> str:
    data, model = study.data, study.model
    held_out = predict_held_out(data, study.recommended.settings, study.judged_folds)
    columns = {column.name: column for column in model.columns}
    used = [(columns[name], share) for name, share in importances(model).items()]
    return _TEMPLATES.get_template("report.html").render(
        study=study,
        reading=data.reading,
        name=Path(data.reading.file).name,
        sizes=charts.size_chart(study),
        roc=charts.roc_chart(study, held_out),
        confusion=charts.confusion(study, held_out),
        features=used[:MOST_FEATURES],
        n_used=len(used),
        explorer=explorer.fragment(
            model,
            fallback="<noscript>The tree explorer needs JavaScript.</noscript>",
            rankings=explorer_rankings(data, model),
        ),
    )
