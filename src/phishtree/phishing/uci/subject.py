"""What the study is told about the UCI table."""

from phishtree.phishing.uci.labelling import is_uci
from phishtree.table.typed import Table
from phishtree.workflow.study.subject import Subject

UCI_SUBJECT = Subject(
    title="UCI Phishing Websites",
    credit="The table is by Rami M. Mohammad, Fadi Thabtah and Lee McCluskey (2015), UCI Machine Learning Repository.",
    positive_class="phishing",
    scoring="accuracy",  # As the thesis compared its trees. The two classes are about equally common.
)


def subject_of(table: Table) -> Subject:
    """Nothing is known of any table but the UCI one."""
    return UCI_SUBJECT if is_uci(table.columns) else Subject()
