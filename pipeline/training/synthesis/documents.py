"""Layouts of documents and screens. Each `render_*` function returns one labelled page. Lengths are in em."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

import numpy as np

from pipeline.training.synthesis import tokens
from pipeline.training.synthesis.canvas import Canvas, Page, mix_colors, sample_color, sample_text_color
from pipeline.training.synthesis.patterns import fill_pattern
from pipeline.training.synthesis.theme import Theme


def render_article(theme: Theme) -> Page:
    """Columns of paragraphs, with headings, lists, illustrations and tables."""
    rng = theme.rng
    canvas = theme.create_canvas(rng.uniform(30, 85), rng.uniform(25, 85))
    column_count = rng.randint(1, int(canvas.width // 21))
    margin = rng.uniform(0.5, 5)
    gutter = rng.uniform(1.2, 3.5)
    width = (canvas.width - 2 * margin + gutter) / column_count - gutter
    pitch = 1.05 + 0.9 * rng.random() ** 2
    is_justified = rng.random() < 0.35
    has_column_rules = rng.random() < 0.15
    for column in range(column_count):
        left = margin + column * (width + gutter)
        y = margin
        if column and has_column_rules:
            canvas.draw_rectangle(left - gutter / 2, y, left - gutter / 2, canvas.height - y, theme.body.color)
        while (space := canvas.height - margin - y) > 3.5:
            kind = rng.random()
            if kind < 0.15:
                y += 1.3 * theme.heading.size
                canvas.write_text(theme.sample_phrase(width, 5, theme.heading), left, y, theme.heading)
                y += 0.4 * theme.heading.size
            elif kind < 0.2:
                bottom = y + min(rng.uniform(5, 16), space)
                canvas.draw_image(left, y + 0.5, left + width, bottom, theme.illustration)
                y = bottom
            elif kind < 0.26:
                y = _draw_table(canvas, theme, left, y + 0.5, width, min(rng.uniform(6, 18), space - 1))
            else:
                line_count = min(rng.randint(2, 14), int(space / pitch))
                _draw_paragraph(canvas, theme, left, y, width, line_count, pitch, is_justified)
                y += line_count * pitch
            y += rng.choice([0, 0.5, 1]) * pitch
    return canvas.to_page()


def _draw_paragraph(
    canvas: Canvas, theme: Theme, left: float, top: float, width: float, line_count: int, pitch: float, justify: bool
) -> None:
    rng = theme.rng
    is_list = rng.random() < 0.1
    for row in range(line_count):
        baseline = top + (row + 1) * pitch
        indent = 1.6 * (is_list or (row == 0 and rng.random() < 0.3))
        is_full = row < line_count - 1 and not is_list
        style = theme.vary_style(0.04)
        remaining = (width - indent) * (1 if is_full else rng.uniform(0.2, 1)) + style.space_width
        words = []
        while (advance := style.measure_text((word := theme.sample_token()) + " ")) < remaining:
            words.append(word)
            remaining -= advance
        if justify and is_full and len(words) > 1:
            style = replace(style, space_width=style.space_width + min(remaining / (len(words) - 1), 0.6))
        if is_list:
            canvas.draw_circle(left + 0.5, baseline - 0.3, 0.15, style.color)
        canvas.write_text(" ".join(words), left + indent, baseline, style)


def render_table(theme: Theme) -> Page:
    canvas = theme.create_canvas(theme.rng.uniform(16, 65), theme.rng.uniform(9, 45))
    margin = theme.rng.uniform(0.3, 2.5)
    _draw_table(canvas, theme, margin, margin, canvas.width - 2 * margin, canvas.height - 2 * margin)
    return canvas.to_page()


def _draw_table(canvas: Canvas, theme: Theme, left: float, top: float, width: float, height: float) -> float:
    """Draw a table with or without rules, and return its bottom."""
    rng = theme.rng
    has_row_rules = rng.random() < 0.55
    has_column_rules = rng.random() < (0.6 if has_row_rules else 0.1)
    pitch = (1.4 if has_row_rules else 1.1) + 1.5 * rng.random() ** 2
    padding = rng.uniform(0.3 if has_column_rules else 0.65, rng.choice([1, 3.5]))
    patterns: list[str | None] = []  # None is a column of words
    widths: list[float] = []
    while True:
        is_words = rng.random() < (0.2 if patterns else 0.75)
        pattern = None if is_words else rng.choice(["#", *(tokens.sample_number_pattern(rng) for _ in range(3))])
        content = (
            theme.body.measure_text("-" + fill_pattern(pattern, rng)) + rng.uniform(0, 2)
            if pattern
            else rng.uniform(5, 12)
        )
        if sum(widths) + content + 2 * padding > width:
            break
        patterns.append(pattern)
        widths.append(content + 2 * padding)
    edges = list(accumulate(widths, initial=left))
    row_count = int(height / pitch)
    rule_color = theme.mix_rule_color()
    thickness = rng.uniform(0, 0.09)
    stripe_color = mix_colors(theme.background, theme.body.color, rng.choice([0, 0, 0.07, 0.15]))
    anchors = [rng.choice([0, 0.5, 1, 1] if pattern else [0, 0, 0, 0.5]) for pattern in patterns]
    for row in range(row_count):
        y = top + row * pitch
        style = theme.vary_style(0.04)
        fill = stripe_color if row % 2 else theme.background
        if row == 0 and pitch > 1.4 and rng.random() < 0.4:
            fill = sample_color(rng)
            style = replace(style, color=sample_text_color(fill, rng))
        if pitch > 1.3:
            canvas.draw_rectangle(left, y, edges[-1], y + pitch, fill)
        if has_row_rules or (row == 1 and rng.random() < 0.5):
            canvas.draw_rectangle(left, y, edges[-1], y + thickness, rule_color)
        for pattern, start, cell_width, anchor in zip(patterns, edges, widths, anchors, strict=False):
            inner_width = cell_width - 2 * padding
            text = theme.sample_phrase(inner_width, 3, style)
            if pattern and row:
                [variant] = rng.choices([pattern, "-" + pattern.lstrip("-+"), "#", "-", ""], [80, 7, 7, 2, 4])
                text = fill_pattern(variant, rng)
            if style.measure_text(text) < inner_width + padding / 2:
                canvas.write_text(text, start + padding + anchor * inner_width, y + pitch / 2 + 0.33, style, anchor)
    bottom = top + row_count * pitch
    if has_row_rules:
        canvas.draw_rectangle(left, bottom, edges[-1], bottom + thickness, rule_color)
    for x in edges if has_column_rules else []:
        canvas.draw_rectangle(x, top, x + thickness, bottom, rule_color)
    return bottom


def render_grid(theme: Theme) -> Page:
    """A keypad, sudoku, calendar or column of isolated characters."""
    rng = theme.rng
    column_count = rng.choice([1, 3, 3, 4, 7, 9, 12])
    row_count = rng.randint(3, 12)
    pattern = rng.choice(["#", "#", "#", "#", "@", "##"])
    frame = rng.choice(["none", "rules", "rules", "keys", "circles"])
    cell_width = rng.uniform(1.9 if frame == "none" else 1.4, 3.2) + 0.6 * (len(pattern) - 1)
    cell_height = rng.uniform(1.15, 2.6) if frame == "none" else cell_width * rng.choice([1, 1, 0.85])
    canvas = theme.create_canvas(column_count * cell_width + 2, row_count * cell_height + 2)
    fill_fraction = rng.choice([1, 1, 0.9, 0.45])
    rule_color = theme.mix_rule_color()
    key_color = sample_color(rng) if frame in ("keys", "circles") else theme.background
    style = replace(theme.body, color=sample_text_color(key_color, rng))
    thickness = rng.uniform(0.02, 0.07)
    for row, column in np.ndindex(row_count, column_count):
        left = 1 + column * cell_width
        top = 1 + row * cell_height
        if frame == "rules":
            canvas.draw_rectangle(left, top, left + cell_width, top + cell_height, rule_color, thickness)
        elif frame == "keys":
            canvas.draw_rectangle(left + 0.1, top + 0.1, left + cell_width - 0.1, top + cell_height - 0.1, key_color)
        elif frame == "circles":
            canvas.draw_circle(left + cell_width / 2, top + cell_height / 2, 0.47 * cell_height, key_color)
        if rng.random() < fill_fraction:
            text = fill_pattern(rng.choices([pattern, "#", rng.choice("+=%")], [85, 12, 3])[0], rng)
            canvas.write_text(text, left + cell_width / 2, top + cell_height / 2 + 0.35, style, 0.5)
    return canvas.to_page()


def render_price_list(theme: Theme) -> Page:
    """A menu, receipt or table of contents. Leader dots and separators are not text."""
    rng = theme.rng
    canvas = theme.create_canvas(rng.uniform(16, 36), rng.uniform(8, 55))
    margin = rng.uniform(0.5, 2.5)
    right = canvas.width - margin
    pitch = 1.1 + 1.2 * rng.random() ** 2
    leader = rng.choice(["", "", "", ".", ".", ". ", "_"])
    pattern = rng.choice(["#.##", "##.##", "$#.##", "#,## €", "##", "#", "#.## @"])
    has_quantities = rng.random() < 0.35
    change_case: Callable[[str], str] = str.upper if rng.random() < 0.5 else str
    for baseline in np.arange(margin + 1, canvas.height - 0.5, pitch).tolist():
        kind = rng.random()
        style = theme.vary_style(0.06)
        if kind < 0.07:
            separator = rng.choice("-=*_.")
            count = int((right - margin) / max(theme.body.measure_text(separator), 0.2))
            canvas.write_text(separator * count, margin, baseline, theme.body, is_labelled=False)
        elif kind < 0.17:
            canvas.write_text(theme.sample_phrase(right - margin, 5, style), canvas.width / 2, baseline, style, 0.5)
        elif kind < 0.94:
            price = fill_pattern(rng.choices([pattern, "-" + pattern, "#" + pattern], [8, 1, 1])[0], rng)
            left = margin + 2.2 * has_quantities
            price_left = right - style.measure_text(price)
            if has_quantities:
                canvas.write_text(fill_pattern("#", rng), margin, baseline, style)
            label = change_case(theme.sample_phrase(0.75 * (price_left - left - 1.5), 4, style))
            end = canvas.write_text(label, left, baseline, style) + rng.choice([0.1, 0.3, 0.3])
            canvas.write_text(price, right, baseline, style, 1)
            if leader:
                count = int((price_left - end - 0.2) / max(style.measure_text(leader), 0.15))
                canvas.write_text(leader * count, end, baseline, style, is_labelled=False)
    return canvas.to_page()


def render_form(theme: Theme) -> Page:
    canvas = theme.create_canvas(theme.rng.uniform(22, 48), theme.rng.uniform(10, 40))
    _draw_fields(canvas, theme, 1.5, 1, canvas.width - 1.5)
    return canvas.to_page()


def _draw_fields(canvas: Canvas, theme: Theme, left: float, top: float, right: float) -> None:
    """Draw labels and values, with boxes, rules, check boxes and buttons, down to the bottom of the canvas."""
    rng = theme.rng
    frame = rng.choice(["none", "box", "box", "underline", "rule"])
    pitch = rng.uniform(1.25 if frame == "none" else 1.9, 3.4)
    value_left = left + min(rng.uniform(7, 14), (right - left) / 2)
    value_right = min(right, value_left + rng.uniform(10, 28))
    rule_color = theme.mix_rule_color()
    suffix = rng.choice(["", ":"])
    for y in np.arange(top + 1.3, canvas.height - 1, pitch).tolist():
        kind = rng.random()
        label = theme.sample_phrase(value_left - left - 2)
        if kind < 0.12:
            canvas.draw_icon(left + 0.5, y - 0.35, theme.body.color, rng)
            canvas.write_text(theme.sample_phrase(right - left - 2, 7), left + 1.6, y, theme.body)
        elif kind < 0.22 and pitch > 1.9:
            color = sample_color(rng)
            canvas.draw_rectangle(value_left, y - 1.2, value_left + theme.body.measure_text(label) + 2, y + 0.55, color)
            canvas.write_text(label, value_left + 1, y, replace(theme.body, color=sample_text_color(color, rng)))
        else:
            canvas.write_text(label and label + suffix, left, y, theme.body)
            if frame == "box":
                canvas.draw_rectangle(value_left - 0.4, y - 1.15, value_right, y + 0.5, rule_color, 0.04)
            elif frame != "none":
                rule_y = y + (0.65 if frame == "rule" else 0.2)
                canvas.draw_rectangle(left if frame == "rule" else value_left, rule_y, value_right, rule_y, rule_color)
            style = theme.vary_style()
            address = rng.choice(["{}@{}.org", "https://{}.com/{}", "C:\\{}\\{}.ini", "/{}/{}"])
            phrase = theme.sample_phrase(value_right - value_left, 4)
            values = [phrase, tokens.sample_number(rng), address.format(*rng.choices(theme.words, k=2)), ""]
            if style.measure_text(value := rng.choices(values, [4, 4, 2, 1])[0]) < value_right - value_left:
                canvas.write_text(value, value_left, y, style)


def render_screen(theme: Theme) -> Page:
    """An application window: a menu bar, a sidebar with icons, and panes of fields, tables or paragraphs."""
    rng = theme.rng
    canvas = theme.create_canvas(rng.uniform(40, 100), rng.uniform(25, 58))
    sidebar_width = rng.uniform(9, 16)
    for is_sidebar in True, False:
        color = mix_colors(rng.choice([theme.background, (30, 32, 38)]), sample_color(rng), rng.choice([0.1, 0.2, 0.9]))
        style = replace(theme.body, color=sample_text_color(color, rng))
        has_icons = rng.random() < 0.5
        if is_sidebar:
            canvas.draw_rectangle(0, 0, sidebar_width, canvas.height, color)
            for y in np.arange(4.5, canvas.height * rng.uniform(0.4, 1) - 0.5, rng.uniform(1.5, 3)).tolist():
                if has_icons:
                    canvas.draw_icon(1.3, y - 0.35, style.color, rng)
                canvas.write_text(theme.sample_phrase(sidebar_width - 3, 2), 1 + 1.5 * has_icons, y, style)
        else:
            canvas.draw_rectangle(0, 0, canvas.width, 2.4, color)
            x = 0.0
            gap = rng.uniform(1.2, 3)
            for _ in range(rng.randint(2, 6)):
                x = canvas.write_text(theme.sample_phrase(6, 1), x + gap, 1.55, style)
            for icon_x in np.arange(canvas.width - 1.5, max(x + 2, canvas.width - 10), -2).tolist():
                canvas.draw_icon(icon_x, 1.2, style.color, rng)
    pane_count = rng.randint(1, int(canvas.width // 36))
    width = (canvas.width - sidebar_width) / pane_count
    for left in (sidebar_width + 1.5 + width * np.arange(pane_count)).tolist():
        kind = rng.random()
        top = rng.choice([3.5, 3.5, 12])
        canvas.draw_image(left, 3.5, left + rng.uniform(8, width - 3), top, theme.illustration)
        if kind < 0.45:
            _draw_fields(canvas, theme, left, top, left + width - 3)
        elif kind < 0.7:
            _draw_table(canvas, theme, left, top + 0.5, width - 3, canvas.height - top - 2)
        else:
            _draw_paragraph(canvas, theme, left, top, width - 3, int((canvas.height - top - 1) / 1.45), 1.45, False)
    return canvas.to_page()


def render_source_code(theme: Theme) -> Page:
    """An editor or terminal, sometimes with line numbers, or a passport's machine-readable zone."""
    rng = theme.rng
    canvas = theme.create_canvas(rng.uniform(30, 55), rng.uniform(8, 45))
    style = theme.body
    left = rng.choice([1, 1, 4.5])
    indent = 0
    is_passport = rng.random() < 0.1
    for row, y in enumerate(np.arange(1.5, canvas.height - 0.5, rng.uniform(1.1, 1.7)).tolist()):
        indent = min(max(indent + rng.choice([-1, 0, 0, 1]), 0), 3)
        text = tokens.sample_statement(theme.words, rng)
        if is_passport:
            indent = 0
            fields = (rng.choice(["@@@@@<", "#######", "@<", "<<<<<<<<"]) for _ in range(22))
            text = fill_pattern("".join(fields)[:44], rng)
        if left > 1:
            muted = replace(style, color=mix_colors(style.color, theme.background, 0.45))
            canvas.write_text(str(row + 1), 2.5, y, muted, 1)
        if rng.random() < 0.9:
            color = rng.choice([style.color, sample_text_color(theme.background, rng)])
            canvas.write_text(text, left + 2.4 * indent, y, replace(style, color=color))
    return canvas.to_page()
