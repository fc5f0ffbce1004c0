"""The study as one HTML page that works offline."""

from phishtree.workflow.study.report.page import report_html

__all__ = ["report_html"]
