"""Families of frozen dataclasses that the model file stores by the name of their class."""

from typing import Any, ClassVar


class Tagged:
    """A direct subclass is the base of a family, whose members enter `kinds` as they are defined."""

    kinds: ClassVar[dict[str, type[Any]]]

    def __init_subclass__(cls) -> None:
        if Tagged in cls.__bases__:
            cls.kinds = {}
        else:
            cls.kinds[cls.__name__] = cls
