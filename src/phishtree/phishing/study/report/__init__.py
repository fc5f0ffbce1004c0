"""The study as one HTML page that works offline."""

from phishtree.phishing.study.report.page import report_html

__all__ = ["report_html"]
