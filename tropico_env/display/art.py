"""The names and looks of the animals and the colours."""

import functools

from parlour.display.drawing import INK, Canvas, Point, ink_on, towards

COLOURS = {
    "red": "#d93f35", "yellow": "#f7c948", "blue": "#2f6fd6", "green": "#58bf5a",
    "purple": "#7d45b5", "orange": "#f78f2e", "pink": "#f7a1c4", "brown": "#80522d",
    "white": "#eef1f5", "black": "#1c1c22", "cyan": "#4fd8e8", "grey": "#9a9fa6",
    "lime": "#c1e840", "navy": "#1f2f73", "maroon": "#7d1d33", "teal": "#178f8f",
    "olive": "#74761f", "lilac": "#c6a8ee", "coral": "#fa8670", "mint": "#a9efcb",
    "plum": "#5b2a5e", "sand": "#dcc596", "sky": "#9ccbfa", "rust": "#ad4a1a",
    "magenta": "#d62fb0", "slate": "#536579", "peach": "#ffcba6", "indigo": "#4a3bd1",
    "amber": "#cf9a12", "jade": "#0a9c5c", "rose": "#c4587a", "lemon": "#faf58c",
}  # fmt: skip

# A colour's mark is a star of (points, depth of the notches, turn): a polygon, if it has none.
MARKS = (
    (3, 0.5, 0), (16, 0.98, 0), (4, 0.707, 1 / 8), (5, 0.45, 0),
    (4, 0.707, 0), (3, 0.5, 1 / 2), (4, 0.38, 1 / 8), (8, 0.6, 0),
)  # fmt: skip

# A part is strokes, on a grid from -10 to 10, and each is mirrored left to right. A stroke is a
# paint, then `oval x y width height`, `shape x y x y ...` or `line width x y x y ...`.
PARTS = {
    "head": "coat oval 0 1 14 13",
    "wide_head": "coat oval 0 2 17 12",
    "long_head": "coat oval 0 1 10 16",
    "sharp_head": "coat oval 0 -1 14 9; coat shape 0 -1 8.5 0 0 8.5; trim shape 8.5 0 3 1 0 8.5",
    "body": "coat oval 0 1.5 11 14",
    "dome": "coat oval 0 -3 14 12",
    "round_ears": "coat oval 5.5 -5 5 5; trim oval 5.5 -5 2.5 2.5",
    "dark_ears": "ink oval 5.5 -5 5.5 5.5",
    "side_ears": "coat oval 7.3 0 5 5; trim oval 7.6 0 2.5 2.8",
    "big_ears": "coat oval 6 -4 7.5 7.5; trim oval 6.2 -4.2 4.6 4.6",
    "huge_ears": "trim oval 5.8 -1 8 13",
    "sharp_ears": "coat shape 1 -4 6.5 -9.5 7 -1; ink shape 4 -5 6 -7.5 6.2 -3.5",
    "long_ears": "coat oval 3 -4.5 4 10.5; trim oval 3 -5 1.8 7",
    "leaf_ears": "coat shape 3 -5 6 -7 9 -6.5 7.5 -3.5 4 -2.5",
    "mane": "#a4521f oval 0 0.5 19 19",
    "horns": "white line 2.2 3 -5 7 -5 8.5 -7 7.5 -9",
    "knobs": "#8a5426 line 1.2 2 -6 2.5 -8.5; #8a5426 oval 2.5 -8.6 2.3 2.3",
    "antlers": "#5e3a1c line 1.1 2 -6 4 -8 8 -9; #5e3a1c line 1.1 3.6 -7.6 3.4 -9.4",
    "crest": "trim shape 0 -10 2 -5 0 -4; trim shape 4.5 -9 3.5 -4 0.5 -5",
    "feelers": "ink line 0.6 0.6 -5 3 -9; ink oval 3 -9 1.4 1.4",
    "eyes": "ink oval 2.8 -0.8 1.7 2; white oval 2.6 -1.2 0.5 0.5",
    "big_eyes": "white oval 3.2 -1 5.4 5.4; ink oval 3 -1 2.4 2.4",
    "top_eyes": "coat oval 4.4 -4 6 6; white oval 4.4 -4.2 4 4; ink oval 4.2 -4.2 2 2",
    "small_head": "ink oval 0 -5 6.5 5; white oval 1.4 -5.6 1.2 1.2",
    "patches": "ink oval 3.1 -0.5 4 4.8; white oval 2.8 -0.9 1.2 1.2",
    "bandit": "#5e3a1c line 2.8 2.6 -0.9 5.4 1",
    "face": "trim oval 2.4 -0.6 6 6.5; trim oval 0 3.4 9.5 6.5",
    "muzzle": "trim oval 0 3.8 7 5.4",
    "snout": "trim oval 0 4 7 5; ink oval 1.3 4 1.1 1.7",
    "big_snout": "trim oval 0 5.5 12 7.5; ink oval 2.3 4.6 1.3 1.7",
    "nose": "ink shape 0 2 1.5 2 0 3.7; ink line 0.45 0 3.5 0 4.6 1 5.2 1.9 4.8",
    "big_nose": "ink oval 0 2.6 3.6 5.2",
    "tip": "ink oval 0 7.4 2.6 2.2",
    "smile": "ink line 0.6 0 5 1.8 4.7 3.3 3.6",
    "whiskers": "ink line 0.3 3 3 9 2; ink line 0.3 3 4 9 5.5",
    "teeth": "white shape 0 8 3.2 8 3.2 9.6 1.8 9.6 1.8 8",
    "tusks": "white shape 2.6 4.6 5.4 8.6 4.4 3.4",
    "trunk": "coat line 3.6 0 4 0 8; trim line 0.4 0 5 1 5; trim line 0.4 0 7 1 7",
    "horn": "white shape 0 -2.5 1.8 4 0 4.6",
    "beak": "#f79a1e shape 0 1 2.1 1.8 0 5.2",
    "big_beak": "#ffd23f oval 0 3 5.4 5.4; #ffd23f shape 0 3 2.5 4 0 9.4",
    "stripes": "ink shape 0 -5.5 1 -5.3 0 -2; ink shape 6.9 0 4 1.2 7 2; "
    "ink shape 6.5 3.4 4 3.4 5.6 5",
    "bars": "ink line 0.9 0 -5.4 2.4 -5.8; ink line 0.9 0 -3.2 3.8 -3.8; ink line 0.9 2 1.3 4.5 1",
    "bands": "ink line 1.7 0 0 4.6 0; ink line 1.7 0 4 4.2 4",
    "spots": "trim oval 0 -4 2 2; trim oval 3.6 1.9 1.9 1.9; trim oval 2.8 -3.6 1.3 1.3",
    "dots": "ink line 0.5 0 -3 0 8; ink oval 2.6 0 2.4 2.4; ink oval 2.4 4.4 2.2 2.2",
    "shell": "trim oval 0 1.5 12 13; coat shape 0 -2 2.8 -0.3 2.8 3.3 0 5",
    "flippers": "coat oval 0 -6.8 4.6 5.5; ink oval 1 -7.6 0.8 0.8; coat line 3 4 -2 8 -3.5; "
    "coat line 2.6 3 5 5.5 8",
    "wings": "coat oval 5 -3 9 9; trim oval 4 4.5 7 7.5; white oval 5.8 -3.6 3.2 3.2; "
    "ink line 2 0 -4.5 0 6",
    "clear_wings": "#cfeaf7 oval 6 -2 7.5 5.5",
    "bat_wings": "trim shape 0 0 7 -5 9.8 -1 9.6 6 7.4 4 5.6 7 3.6 5 0 8; "
    "coat shape 0.6 -3 3.8 -8 4.4 -1; coat oval 0 0.5 9.5 9.5; white shape 0.6 3 1.8 3 1.2 5",
    "legs": "coat line 1 4 0 7.5 -2 9 1; coat line 1 4 2 7.5 2 9 5; coat line 1 4 4 6.5 6 7 9",
    "front_legs": "coat line 1 3 -2 5.5 -7 8.5 -5",
    "claws": "coat line 1.3 5 1 7 -4; coat shape 7 -3 4.2 -6 5.6 -9.4 7 -6 8.6 -9.4 9.7 -6",
    "shield": "coat oval 0 1.5 13 10",
    "arms": "coat line 2.4 1.6 0 1.8 6 3 8.4; coat line 2.4 4 0 5.6 5 8.4 5.4 8.6 3.4",
    "threads": "trim line 0.9 1.3 2 2.2 5 1 7 1.8 9.3; trim line 0.9 4.2 1 5.4 4 4.2 6 5.4 8.4",
    "star": "coat shape 0 -9.6 3 -3.6 9.6 -2.6 4.8 2.2 6 9 0 5.6",
}

# Each animal's coat, trim and parts, from the back to the front.
ANIMALS = {
    "monkey": "#8a5426 #f3cfa0 side_ears head face eyes smile",
    "tiger": "#f58a24 #fff4e0 round_ears head muzzle stripes eyes nose",
    "parrot": "#e0392f #2f8fe0 crest head big_eyes big_beak",
    "frog": "#5fbb46 #5fbb46 wide_head top_eyes smile",
    "elephant": "#a3adbb #808b9c huge_ears dome tusks trunk eyes",
    "zebra": "#ffffff #6b6b76 sharp_ears long_head bars big_snout eyes",
    "crab": "#ee5a3a #ee5a3a legs claws shield big_eyes smile",
    "lion": "#f2b94b #fff0c9 mane round_ears head muzzle eyes nose",
    "turtle": "#9bd16a #3d7d3a flippers shell",
    "hippo": "#9486bd #c3b4e0 round_ears head big_snout teeth eyes",
    "panda": "#ffffff #ffffff dark_ears head patches nose",
    "giraffe": "#f4c95d #b9752f knobs leaf_ears long_head spots snout eyes",
    "octopus": "#b45cc9 #b45cc9 arms dome big_eyes",
    "owl": "#96693c #d9b382 sharp_ears head face big_eyes beak",
    "moth": "#4a90e8 #f29ac2 feelers wings",
    "koala": "#9aa0a8 #f1e3e6 big_ears head eyes big_nose",
    "bat": "#7a6a8c #4a3d5c bat_wings eyes",
    "bee": "#fbd032 #fbd032 feelers clear_wings body bands small_head",
    "rhino": "#8f9aa0 #737e85 leaf_ears long_head big_snout horn eyes",
    "pig": "#f8b6c0 #ea8499 leaf_ears head snout eyes",
    "fox": "#e4702a #ffffff sharp_ears sharp_head eyes tip",
    "rabbit": "#efe6da #f5a9b8 long_ears shield eyes nose",
    "penguin": "#2f3745 #ffffff head face eyes beak",
    "beetle": "#dd2f2f #dd2f2f feelers body dots small_head",
    "buffalo": "#57443a #9c8572 horns head big_snout big_eyes",
    "spider": "#463c50 #463c50 legs front_legs body big_eyes",
    "starfish": "#fa9a5a #fff0c9 star eyes",
    "sloth": "#a98a62 #f0e0c0 head face bandit eyes nose",
    "mouse": "#c4b8ae #f5a9b8 big_ears shield whiskers eyes nose",
    "jelly": "#8fdcef #e58ad0 threads dome eyes",
    "deer": "#c48445 #f7e8cf antlers leaf_ears long_head muzzle eyes nose",
    "bear": "#6f4526 #d2a877 round_ears head muzzle eyes nose",
}

ANIMAL_NAMES, COLOUR_NAMES, PAINTS = tuple(ANIMALS), tuple(COLOURS), tuple(COLOURS.values())


@functools.cache
def animal(number: int, size: int) -> Canvas:
    coat, trim, *parts = ANIMALS[ANIMAL_NAMES[number]].split()
    paints = {"coat": coat, "trim": trim, "ink": INK, "white": "#ffffff"}
    sticker, unit = Canvas(size, size, None), size / 21
    for stroke in (stroke for part in parts for stroke in PARTS[part].split(";")):
        name, kind, *rest = stroke.split()
        paint, numbers = paints.get(name, name), [float(word) * unit for word in rest]
        width = numbers.pop(0) if kind == "line" else 0
        pairs = list(zip(numbers[::2], numbers[1::2], strict=True))
        for side in -1, 1:
            points = [(size / 2 + side * x, size / 2 + y) for x, y in pairs]
            if kind == "oval":
                sticker.oval(points[0], pairs[1], paint)
            elif kind == "line":
                sticker.line(points, paint, width)
            else:
                sticker.polygon(points, paint)
    sticker.outline(INK)
    return sticker


def swatch(canvas: Canvas, at: Point, radius: float, colour: int) -> None:
    """A disc of the colour with its mark: one of eight shapes, solid or hollow, ringed or not."""
    paint, ink = PAINTS[colour], ink_on(PAINTS[colour])
    style, shape = divmod(colour, len(MARKS))
    points, notch, turn = MARKS[shape]

    def star(size: float) -> list[Point]:
        corners = range(2 * points)
        return [towards(at, size * notch ** (i % 2), turn + i / len(corners)) for i in corners]

    if style >= 2:
        canvas.disc(at, radius, ink)
    canvas.disc(at, radius * (0.87 if style >= 2 else 1), paint)
    canvas.polygon(star(radius * (0.52 if notch > 0.9 else 0.72)), ink)
    if style % 2:
        canvas.polygon(star(radius * 0.36), paint)
