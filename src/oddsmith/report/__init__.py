"""The report: one HTML file that needs no network and runs no script. See docs/report.md."""

from oddsmith.report.page import write_report

__all__ = ["write_report"]
