"""Shapes."""

import os.path
from math import pi, tau as turn


@register
class Circle(Shape, sides=0):
    """Round."""

    def __init__(self, radius, /, *rest, unit="cm", **options):
        self.__radius = radius
        self.width, self.height = radius, radius
        super().__init__(*rest, **options)

    @property
    def area(self) -> float:
        return pi * self.__radius ** 2
