"""The diagnostics and the publication table of `oddsmith fit`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from oddsmith.cli.findings import Findings
from oddsmith.errors import InputError
from oddsmith.sources.source import Source

if TYPE_CHECKING:
    from oddsmith.inference.publication import PublicationTable


@dataclass(frozen=True)
class Checks:
    """What was asked for."""

    diagnostics: bool
    bootstrap: int | None
    table: str | None
    """A file, or the name of a format to print."""

    @property
    def needs_no_penalty(self) -> str | None:
        return "--diagnostics" if self.diagnostics else None if self.table is None else "--table"

    def table_file(self, as_json: bool) -> str | None:
        """None where no file is to be written. One of an unknown format is refused before the work starts."""
        if self.table is None:
            return None
        from oddsmith.inference.publication import FORMATS, format_of

        if self.table not in FORMATS.values():
            format_of(self.table)
            return self.table
        if as_json:
            raise InputError("--json and --table FORMAT both print. Give --table a file, such as table.md.")
        return None

    def added_to(self, found: Findings, source: Source) -> Findings:
        """A fit with no penalty gets the cheap checks unasked, and shows only what is alarming in them."""
        model = found.model
        if model.statistics is not None or self.diagnostics:
            from oddsmith.checks.alarms import alarms, diagnose, diagnose_cheaply

            checks = diagnose(model, source) if self.diagnostics else diagnose_cheaply(model, source)
            found = replace(found, alarms=alarms(model, checks), checks=checks if self.diagnostics else {})
        if self.bootstrap:
            from oddsmith.checks.bootstrap import validate

            validation = validate(model, source, self.bootstrap, model.spec.tuning.seed)
            found = replace(found, checks={**found.checks, "validation": validation})
        return found

    def table_of(self, found: Findings, source: Source, by_profile: bool) -> "PublicationTable | None":
        if self.table is None:
            return None
        from oddsmith.checks.table import publication_table

        return publication_table(found.model, source, by_profile=by_profile)
