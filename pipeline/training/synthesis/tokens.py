"""Table cells, marked words and lines of source code for rendered pages."""

import random

from pipeline.training.synthesis.patterns import CODES, NUMBERS, SOURCE_CODE, fill_pattern

SYMBOLS = "==++&&<>--/*|%×–@#"
_AMOUNTS = ["#", "#", "#", "##", "##", "###", "#.#", "#.##", "#.##", "##.##", "###.##", "#,###", "#,###.##", "##,##"]
_AMOUNT_FORMATS = ["{}"] * 12 + ["-{}", "-{}", "+{}", "${}", "-${}", "€{}", "£{}", "{}%", "-{}%", "({})", "{} g"]
_MARKS = ['"{}"', "'{}'", "“{}”", "({})", "[{}]", "-{}", "--{}", "_{}", "__{}__", "${}", "#{}", "@{}", "*{}*", "{}%"]


def sample_number_pattern(rng: random.Random) -> str:
    """Return a pattern for `fill_pattern`: usually a quantity or an amount, or else a date, measure or code."""
    if rng.random() < 0.3:
        return rng.choice(NUMBERS + CODES)
    return rng.choice(_AMOUNT_FORMATS).format(rng.choice(_AMOUNTS))


def sample_number(rng: random.Random) -> str:
    return fill_pattern(sample_number_pattern(rng), rng)


def add_marks(word: str, rng: random.Random) -> str:
    return rng.choice(_MARKS).format(word)


def sample_statement(identifiers: list[str], rng: random.Random) -> str:
    """Return a line of source code or terminal output."""
    operands = [*rng.choices(identifiers, k=6), "i", str(rng.randrange(20))]
    templates = rng.choices([*SOURCE_CODE, *["{}"] * 20], k=rng.randint(1, 5))
    return " ".join(template.format(*rng.sample(operands, 3)) for template in templates).replace("␣", " ")
