"""Which of the site's points a file's rows belong to."""

from collections.abc import Iterable

from gateway.config import Config
from gateway.config.kinds import is_name
from gateway.errors import UsageError, UserError
from gateway.tables.problems import RowError, shown


class Points:
    def __init__(self, config: Config | None, chosen: str | None, default: str | None) -> None:
        """With a `default`, as in a replay, points need not be the site's own."""
        self._config, self._default = config, default
        self._known = config.points if config else {}
        self._chosen = None if chosen is None else self.named(chosen)
        self._of_cell: dict[str, str | None] = {}

    def named(self, name: str) -> str:
        if found := self._configured(name):
            return found
        if self._default is not None:
            return shown(name)
        if not self._known and is_name(name):
            return name
        raise UsageError("core.unknown_point", name=shown(name), known=", ".join(self._known) or "-")

    def _configured(self, name: str) -> str | None:
        try:
            return self._config.find_point(name) if self._config else None
        except UsageError:
            return None

    def of_file(self) -> str:
        """For rows that name no point."""
        only = next(iter(self._known)) if len(self._known) == 1 else None
        if point := self._chosen or only or self._default:
            return point
        raise UsageError("tables.which_point", known=", ".join(self._known) or "-")

    def look_through(self, cells: Iterable[str]) -> None:
        """`--point` picks its rows from a file of several points, and renames the point of a file of one."""
        if self._chosen is None:
            return
        names: dict[str, None] = {}
        for cell in cells:
            name = cell.strip()
            if name and name not in names and len(names) < 1000:
                if self._chosen == (self._configured(name) or name):
                    return
                names[name] = None
        if len(names) > 1:
            raise UserError("tables.point_absent", point=self._chosen, found=shown(", ".join(names), 200))
        self._of_cell = dict.fromkeys(names, self._chosen)

    def of_row(self, cell: str) -> str | None:
        """None for a row of a point that was not asked for."""
        name = cell.strip()
        if name not in self._of_cell:
            self._of_cell[name] = self._resolve(name)
        return self._of_cell[name]

    def _resolve(self, name: str) -> str | None:
        if not name:
            raise RowError("tables.no_point")
        if self._chosen is not None:
            return self._chosen if self._chosen == (self._configured(name) or name) else None
        try:
            return self.named(name)
        except UsageError:
            raise UserError(
                "tables.strange_point", name=shown(name), known=", ".join(self._known) or "-"
            ) from None
