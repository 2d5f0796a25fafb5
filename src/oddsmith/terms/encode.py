"""Replaying an encoding: inputs to a block."""

from collections.abc import Sequence

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block, DenseBlock, DeviceBlock, PolynomialBlock, SideBySide, SparseBlock
from oddsmith.columns.coded import Coded
from oddsmith.columns.frames import Column
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.text import as_numbers, level_names, plain_spelling
from oddsmith.errors import InputError
from oddsmith.notes import Note
from oddsmith.terms.encoding import Category, Encoding
from oddsmith.terms.guesses import average_effect, respelled

# Up to this size, writing a block out in full is quicker than loading the compiled kernels.
_SMALL_CELLS = 500_000


def encode(encoding: Encoding, inputs: Inputs, notes: list[Note]) -> Block:
    """The rows' terms. What had to be guessed is added to `notes`.

    Numbers are not checked here: a bad one spoils the first sum over them, and `refuse_bad_cells`
    then finds it.
    """
    if inputs.n_columns != encoding.n_columns:
        raise InputError(
            f"X has {inputs.n_columns} features, but the model is expecting {encoding.n_columns}."
        )
    matrix = inputs.matrix
    if isinstance(matrix, DeviceBlock) and not (encoding.categories or encoding.imputed):
        return DeviceBlock(matrix.source, encoding.degree)
    if matrix is not None and not isinstance(matrix, DenseBlock):
        if not encoding.is_plain:
            raise InputError("Polynomial terms, categories and imputation need a table or a NumPy array.")
        return matrix
    if matrix is not None and not (encoding.categories or encoding.imputed):
        with np.errstate(all="ignore"):
            if not encoding.means or not np.isnan(matrix.source.sum()):
                return matrix if encoding.degree == 1 else PolynomialBlock(matrix.source, encoding.degree)
    columns = inputs.as_columns()
    if not encoding.categories:
        return _number_block(encoding, columns, inputs, notes)
    levels = _level_block(encoding, columns, inputs, notes)
    return SideBySide(_number_block(encoding, columns, inputs, notes), levels) if encoding.numbers else levels


def for_many_passes(block: Block) -> Block:
    is_small = block.dense_terms < block.n_terms and block.n_rows * block.n_terms <= _SMALL_CELLS
    return DenseBlock(block.dense()) if is_small else block


def _number_block(encoding: Encoding, columns: Sequence[Column], inputs: Inputs, notes: list[Note]) -> Block:
    indicators = {column: place for place, column in enumerate(encoding.imputed)}
    source = np.zeros((len(indicators) + len(encoding.numbers), inputs.n_rows))
    guessed = {}
    for values, position in zip(source[len(indicators) :], encoding.numbers, strict=True):
        column, name = columns[position], encoding.name(position)
        values[:] = as_numbers(column, name, inputs) if isinstance(column, Coded) else column
        if position not in encoding.means or not (absent := np.isnan(values)).any():
            continue
        values[absent] = encoding.means[position][0]
        if position in indicators:
            source[indicators[position]] = absent
        else:
            guessed[position] = absent
            notes.append(average_effect(name, {None: int(absent.sum())}))
    if encoding.degree == 1:
        return DenseBlock(source.T)
    block = PolynomialBlock(source.T, encoding.degree, len(indicators))
    return _with_average_powers(block, encoding, guessed) if guessed else block


def _with_average_powers(block: Block, encoding: Encoding, guessed: dict[int, Array]) -> Block:
    """The average effect of a column takes the mean of x², not the square of its mean."""
    terms = block.dense()
    plain = {column: terms[:, encoding.number_terms.start + at] for at, column in enumerate(encoding.numbers)}
    for place, term in enumerate(encoding.block_terms[: block.n_terms]):
        if len(term.columns) > 1 and guessed.keys() & set(term.columns):
            terms[:, place] = 1.0
            for column in set(term.columns):
                power = term.columns.count(column)
                average = encoding.means[column][power - 1]
                terms[:, place] *= np.where(guessed.get(column, False), average, plain[column] ** power)
    return DenseBlock(terms)


def _level_block(encoding: Encoding, columns: Sequence[Column], inputs: Inputs, notes: list[Note]) -> Block:
    n_levels, categories = (
        encoding.block_width - encoding.number_terms.stop,
        sorted(encoding.categories.items()),
    )
    dtype = np.uint16 if n_levels + len(categories) < 2**16 else np.uint32
    terms = np.empty((inputs.n_rows, len(categories)), dtype)
    first = 0
    for at, (position, category) in enumerate(categories):
        column = columns[position]
        coded = column if isinstance(column, Coded) else Coded.of(column)
        codes = _level_codes(coded, category, position, encoding, inputs, notes)
        # An unknown level points past the real terms, at a stand-in for its column.
        terms[:, at] = coded.recoded(
            [n_levels + at if code is None else first + code for code in codes], dtype
        )
        first += len(category.levels)
    if not terms.size or terms.max() < n_levels:
        return SparseBlock.from_codes(terms, n_levels)
    return _with_average_levels(terms, [category for _, category in categories], n_levels)


def _with_average_levels(terms: Array, categories: list[Category], n_levels: int) -> Block:
    """Each stand-in becomes its column's levels, in their training shares."""
    with_stand_ins = SparseBlock.from_codes(terms, n_levels + len(categories))
    stand_ins = n_levels + np.repeat(np.arange(len(categories)), [len(each.levels) for each in categories])
    shares = np.concatenate([category.shares for category in categories])
    is_small = len(terms) * n_levels <= _SMALL_CELLS
    cells = with_stand_ins.dense() if is_small else with_stand_ins.to_scipy()
    levels = cells[:, :n_levels] + cells[:, stand_ins] * shares
    return DenseBlock(levels) if is_small else SparseBlock.from_scipy(levels)


def _level_codes(
    coded: Coded, category: Category, position: int, encoding: Encoding, inputs: Inputs, notes: list[Note]
) -> list[int | None]:
    """The training level of each of the column's values, or None where there is none."""
    levels = level_names(coded.values)
    codes = list(map(category.codes.get, levels))
    if None not in codes:
        return codes
    name, counts = encoding.name(position), np.bincount(coded.codes, minlength=len(levels))
    unknown = [at for at, code in enumerate(codes) if code is None and counts[at]]
    spellings = {plain_spelling(level): level for level in category.levels if unknown and level is not None}
    unseen: dict[str | None, int] = {}
    for at in unknown:
        level, rows = levels[at], int(counts[at])
        if level is None and encoding.missing == "error":
            raise _missing_cell(name, inputs, int(coded.missing().argmax()))
        if level is not None and (known := spellings.get(plain_spelling(level))) is not None:
            codes[at] = category.codes[known]
            notes.append(respelled(name, level, known, rows))
        else:
            unseen[level] = unseen.get(level, 0) + rows
    if unseen:
        notes.append(average_effect(name, unseen))
    return codes


def _missing_cell(name: str, inputs: Inputs, row: int) -> InputError:
    return InputError(
        f"Column {name!r} has a missing value (NaN) in {inputs.place(row)}. "
        'Fill it in, or fit with missing="impute" (--missing impute).'
    )


def refuse_bad_cells(encoding: Encoding, inputs: Inputs) -> None:
    """Raise an error that names the first cell, if any, which could have made a sum not finite."""
    if isinstance(inputs.matrix, DeviceBlock):
        inputs.matrix.refuse_bad_cells(encoding.name, inputs.place)
    if isinstance(inputs.matrix, SparseBlock):
        entries = inputs.matrix.to_scipy().tocoo()
        for at in np.flatnonzero(~np.isfinite(entries.data))[:1]:
            raise InputError(
                f"Column {encoding.name(entries.col[at])!r} has a missing or infinite value (NaN or inf) in "
                f"{inputs.place(int(entries.row[at]))}. A sparse matrix must hold finite numbers only."
            )
    for position, column in enumerate(inputs.as_columns()):
        if position in encoding.categories:
            continue
        name = encoding.name(position)
        values = (as_numbers(column, name, inputs) if isinstance(column, Coded) else column).astype(float)
        if position not in encoding.means and np.isnan(values).any():
            raise _missing_cell(name, inputs, int(np.isnan(values).argmax()))
        for row in np.flatnonzero(np.abs(values) > 1e150 ** (1 / encoding.degree))[:1]:
            what = "an infinite value" if np.isinf(values[row]) else "a value too large to square"
            raise InputError(
                f"Column {name!r} has {what} ({values[row]:g}) in {inputs.place(int(row))}. "
                "Correct it, or leave the row out."
            )
