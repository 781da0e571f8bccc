"""The `domain` of an assignment file, which narrows the inputs that students must handle."""

from typing import Annotated

from pydantic import ConfigDict, Field

from mercer.grading.toml_tables import Table
from mercer.properties.narrowing import Narrowing


class DomainTable(Table):
    """Beside `without`, each key is a limit, such as `rows = [2, 30]`."""

    model_config = Table.model_config | ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]]

    without: list[str] = Field(default_factory=list)

    def within(self, outer: Narrowing | None = None) -> Narrowing:
        """One function's domain adds to the assignment's."""
        outer = outer or Narrowing()
        limits = {name: (low, high) for name, (low, high) in self.__pydantic_extra__.items()}
        return Narrowing(tuple(dict.fromkeys([*outer.without, *self.without])), {**outer.limits, **limits})
