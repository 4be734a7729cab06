"""The objects of a scene. Each fills a canvas of its own and stands on its lower edge."""

from collections.abc import Callable

from visaudit.data.scenes.canvas import Canvas, Colour, blend

COLOURS: dict[str, Colour] = {
    "red": (212, 30, 34),
    "yellow": (248, 208, 20),
    "blue": (24, 78, 214),
    "purple": (138, 44, 184),
}

_BLACK, _WHITE = (24, 24, 28), (246, 246, 246)
_GLASS, _METAL, _WOOD = (188, 222, 238), (176, 180, 186), (110, 70, 38)


def _shade(colour: Colour) -> Colour:
    return blend(colour, _BLACK, 0.3)


def _wheel(canvas: Canvas, x: float, radius: float) -> None:
    for colour, share in ((_BLACK, 1), (_METAL, 0.55), (_BLACK, 0.18)):
        canvas.oval(colour, x, 100 - radius, radius * share)


def _car(canvas: Canvas, colour: Colour) -> None:
    canvas.polygon(colour, (12, 73), (25, 55), (32, 53), (56, 53), (62, 55), (77, 73))
    canvas.box(colour, 0, 70, 100, 91, 8)
    canvas.box(_shade(colour), 2, 86, 98, 91, 2)
    canvas.polygon(_GLASS, (20, 70), (29, 57), (42, 57), (42, 70))
    canvas.polygon(_GLASS, (45, 70), (45, 57), (59, 57), (70, 70))
    canvas.line(_shade(colour), 0.8, (43.5, 70), (43.5, 87))
    canvas.box(_METAL, 47, 74, 53, 75.5)
    canvas.oval((255, 246, 200), 96, 77, 3.5, 2.5)
    canvas.box((150, 10, 10), 0.5, 75, 4, 80, 1)
    for x in (22, 78):
        _wheel(canvas, x, 10.5)


def _bus(canvas: Canvas, colour: Colour) -> None:
    canvas.box(colour, -8, 50, 108, 93, 5)
    canvas.box(_BLACK, -5, 56, 108, 73, 1)
    for x in range(-4, 80, 14):
        canvas.box(_GLASS, x, 57.5, x + 12, 71.5, 1)
    canvas.box(_GLASS, 98, 57.5, 107, 75, 1)
    canvas.box(_BLACK, 83, 56, 96, 91)
    for x in (84, 90):
        canvas.box(_GLASS, x, 57.5, x + 5, 89)
    canvas.box(_WHITE, -8, 78, 82, 80)
    canvas.oval((255, 246, 200), 105, 84, 2.5)
    for x in (14, 70):
        _wheel(canvas, x, 8.5)


def _house(canvas: Canvas, colour: Colour) -> None:
    canvas.box((120, 70, 56), 66, 22, 75, 44)
    canvas.box(colour, 14, 52, 86, 100)
    for y in range(58, 100, 6):
        canvas.line(blend(colour, _BLACK, 0.15), 0.6, (14, y), (86, y))
    canvas.polygon(_shade(colour), (4, 54), (50, 18), (96, 54))
    canvas.line(_WHITE, 2, (4, 54), (50, 18), (96, 54))
    canvas.box(_WHITE, 41, 68, 59, 100)
    canvas.box(_WOOD, 43, 70, 57, 100)
    for x, y in ((20, 64), (64, 64), (42, 34)):
        canvas.box(_WHITE, x, y, x + 16, y + 17)
        for right in (1.5, 8.7):
            for down in (1.5, 9.2):
                canvas.box(_GLASS, x + right, y + down, x + right + 5.8, y + down + 6.3)


def _sailboat(canvas: Canvas, colour: Colour) -> None:
    canvas.line(_WOOD, 2, (50, 6), (50, 86))
    canvas.polygon(colour, (47, 10), (47, 77), (12, 77), (26, 44))
    canvas.polygon(blend(colour, _WHITE, 0.2), (53, 16), (53, 77), (88, 77), (75, 44))
    canvas.polygon(_WHITE, (50, 5), (50, 11), (60, 8))
    canvas.polygon(_shade(colour), (6, 83), (98, 81), (90, 92), (78, 100), (20, 100), (10, 93))
    canvas.line(_WHITE, 2, (8, 87), (94, 85.5))


def _airplane(canvas: Canvas, colour: Colour) -> None:
    canvas.polygon(_shade(colour), (46, 62), (32, 40), (39, 40), (64, 62))
    canvas.polygon(colour, (2, 64), (-6, 40), (2, 40), (20, 62))
    canvas.polygon(colour, (-4, 61), (30, 60), (30, 75), (14, 72))
    canvas.box(colour, 20, 60, 94, 75, 5)
    canvas.oval(colour, 90, 68, 17, 7.3)
    canvas.polygon(_GLASS, (91, 62.5), (98, 63.5), (101, 66), (91, 66))
    for x in range(24, 88, 6):
        canvas.oval(_GLASS, x, 65, 1.5, 1.8)
    canvas.polygon(_shade(colour), (4, 66), (-6, 76), (1, 76), (16, 67))
    canvas.polygon(_shade(colour), (44, 71), (24, 98), (33, 98), (66, 71))
    canvas.box(_METAL, 46, 78, 61, 85, 3)


def _balloon(canvas: Canvas, colour: Colour) -> None:
    for top, bottom in ((41, 44), (59, 56)):
        canvas.line(_BLACK, 0.9, (top, 78), (bottom, 90))
    stripes = (colour, blend(colour, _WHITE, 0.45), colour, _shade(colour))
    for stripe, half in zip(stripes, (36, 27, 18, 6), strict=True):
        canvas.oval(stripe, 50, 36, half, 34)
        waist, neck = half * 0.8, half * 0.27
        canvas.polygon(stripe, (50 - waist, 56), (50 + waist, 56), (50 + neck, 79), (50 - neck, 79))
    canvas.box(_WOOD, 43, 89, 57, 100, 2)


OBJECTS: dict[str, Callable[[Canvas, Colour], None]] = {
    "car": _car,
    "bus": _bus,
    "house": _house,
    "sailboat": _sailboat,
    "airplane": _airplane,
    "hot air balloon": _balloon,
}
