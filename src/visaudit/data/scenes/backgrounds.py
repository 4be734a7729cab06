"""The backgrounds of a scene."""

from collections.abc import Callable
from random import Random

from visaudit.data.scenes.canvas import Canvas, Colour, blend, vary

_WHITE = (252, 253, 255)


def _day_sky(canvas: Canvas, random: Random) -> None:
    canvas.gradient(vary((104, 172, 232), random), vary((208, 232, 246), random, 6), 0, 70)
    for _ in range(2):
        x, y = random.uniform(0, 100), random.uniform(6, 22)
        for right, down, radius in ((-6, 1, 3), (0, -1, 4.5), (6, 1, 3)):
            canvas.oval(_WHITE, x + right, y + down, radius * 1.6, radius * 0.8)


def _specks(canvas: Canvas, random: Random, colour: Colour, count: int, top: float, radius: float) -> None:
    for _ in range(count):
        canvas.oval(colour, random.uniform(0, 100), random.uniform(top, 100), radius * random.uniform(0.5, 1))


def _snow(canvas: Canvas, random: Random) -> None:
    horizon = random.uniform(48, 58)
    canvas.gradient(vary((138, 160, 190), random, 8), (204, 216, 232), 0, horizon)
    canvas.gradient((222, 232, 246), _WHITE, horizon, 100)
    for _ in range(3):
        canvas.oval((240, 245, 253), random.uniform(0, 100), horizon + 3, 30, random.uniform(5, 10))
    for x in (4, 18, 52, 82, 96):
        fir = canvas.window(x + random.uniform(-5, 5), horizon + random.uniform(2, 9), random.uniform(22, 36))
        for y, half in ((100, 32), (74, 25), (48, 17)):
            fir.polygon((44, 78, 72), (50 - half, y), (50, y - 46), (50 + half, y))
            fir.polygon(_WHITE, (50 - half * 0.8, y - 10), (50, y - 46), (50 + half * 0.8, y - 10), (50, y - 18))
    _specks(canvas, random, _WHITE, 170, 0, 1.1)


def _grass(canvas: Canvas, random: Random) -> None:
    horizon = random.uniform(36, 48)
    _day_sky(canvas, random)
    green = vary((104, 178, 62), random)
    for _ in range(2):
        canvas.oval(vary(green, random), random.uniform(0, 100), horizon + 3, 45, random.uniform(6, 11))
    canvas.gradient(green, blend(green, (20, 90, 20), 0.6), horizon, 100)
    for _ in range(700):
        x, y = random.uniform(0, 100), random.uniform(horizon + 3, 104)
        blade = blend((30, 104, 26), (150, 214, 84), random.random())
        tip = (x + random.uniform(-2, 2), y - 1 - (y - horizon) / 7)
        canvas.polygon(blade, (x - 0.5, y), tip, (x + 0.5, y))


def _beach(canvas: Canvas, random: Random) -> None:
    horizon, shore = random.uniform(30, 38), random.uniform(54, 62)
    _day_sky(canvas, random)
    sand = vary((238, 214, 160), random, 6)
    canvas.gradient(vary((14, 124, 190), random), (72, 212, 208), horizon, shore)
    canvas.gradient(sand, blend(sand, (200, 160, 100), 0.3), shore, 100)
    for x in range(0, 110, 10):
        reach = random.uniform(2, 4.5)
        canvas.oval(_WHITE, x, shore, 9, reach)
        canvas.oval((72, 212, 208), x, shore - 2, 9, reach)
    _specks(canvas, random, (206, 176, 122), 120, shore + 6, 0.5)
    palm = canvas.window(random.choice((10, 90)), shore + 14, random.uniform(56, 68), random.random() < 0.5)
    palm.line((128, 88, 50), 4.5, (44, 100), (45, 70), (48, 44), (53, 22))
    for right, down in ((-30, 18), (-27, -2), (-12, -16), (14, -15), (29, 0), (28, 20)):
        ridge = (53 + right * 0.55, 14 + down * 0.4)
        palm.polygon((30, 128, 56), (53, 23), ridge, (53 + right, 22 + down), (ridge[0], ridge[1] + 8))


def _night(canvas: Canvas, random: Random) -> None:
    horizon = random.uniform(62, 70)
    sky = vary((8, 12, 40), random, 5)
    canvas.gradient(sky, (30, 40, 88), 0, horizon)
    _specks(canvas, random, (255, 252, 224), 110, 0, 0.6)
    x, y = random.choice((14, 86)) + random.uniform(-4, 4), random.uniform(10, 18)
    canvas.oval((252, 246, 206), x, y, 7.5)
    canvas.oval(blend(sky, (30, 40, 88), y / horizon), x + 4, y - 2, 6.5)
    for _ in range(3):
        canvas.oval((16, 22, 38), random.uniform(0, 100), horizon + 2, 32, random.uniform(5, 11))
    canvas.gradient((20, 26, 42), (46, 52, 66), horizon, 100)


def _city(canvas: Canvas, random: Random) -> None:
    street = random.uniform(64, 72)
    _day_sky(canvas, random)
    x = random.uniform(-8, 0)
    while x < 100:
        columns, top = random.randint(3, 4), random.uniform(4, 38)
        grey = blend((84, 94, 110), (178, 178, 182), random.random())
        canvas.box(grey, x, top, x + columns * 4 + 2, street)
        for column in range(columns):
            for y in range(round(top) + 3, round(street) - 4, 5):
                canvas.box((214, 232, 242), x + 2 + column * 4, y, x + 4 + column * 4, y + 2.6)
        x += columns * 4 + 2 + random.uniform(0, 2)
    canvas.box((180, 180, 178), 0, street, 100, street + 5)
    canvas.gradient((92, 92, 98), (62, 62, 68), street + 5, 100)
    for dash in range(random.randint(-10, 0), 100, 20):
        canvas.box(_WHITE, dash, 93, dash + 11, 94.5)


SETTINGS: dict[str, Callable[[Canvas, Random], None]] = {
    "snow": _snow,
    "grass": _grass,
    "beach": _beach,
    "night": _night,
    "city": _city,
}
