"""Kernels for Gaussian nodes.

Rows come in *runs* that have the same columns blank and the same known parents, so that a run
needs one Cholesky factor for each setting. A run is taken a block at a time, with the rows along
the vector lanes. Everything is centred on the mean first, which keeps tight clusters accurate.
"""

import math

import numpy as np

from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import Pointer, ahead, kernel, part, pointer, routine
from bnlatent.support.lanes import WIDTH, load, minus, plus, spread, store, times, total

_BLOCK = 16 * WIDTH
_PASS = 4 * WIDTH


@part
def _cell(width: int, a: int, b: int) -> int:
    """Where a table's row holds the covariance of two columns."""
    low, high = min(a, b), max(a, b)
    return width + a if a == b else 2 * width + low * (2 * width - low - 1) // 2 + high - low - 1


@part
def _observed(values: Pointer, width: int, seen: Pointer) -> int:
    count = 0
    for column in range(width):
        seen[count] = column
        count += not math.isnan(values[column])
    return count


@routine
def _factorise(
    row: Pointer, width: int, band: int, seen: Pointer, count: int, out: Pointer
) -> float:
    """The Cholesky factor of the observed columns, with its diagonal inverted, in rows `band`
    apart; a band of 0 is a diagonal covariance. Returns the log of the density's constant."""
    constant = -0.5 * count * math.log(2 * math.pi)
    for i in range(count):
        for j in range(0 if band else i, i + 1):
            rest = row[_cell(width, seen[i], seen[j])]
            for k in range(j if band else 0):
                rest -= out[i * band + k] * out[j * band + k]
            out[i * band + j] = rest * out[j * band + j] if j < i else 1 / math.sqrt(rest)
        constant += math.log(out[i * band + i])
    return constant


@routine
def _regress(
    row: Pointer, width: int, seen: Pointer, count: int, factor: Pointer, column: int, out: Pointer
) -> None:
    """The coefficients of one column on the observed ones."""
    for i in range(count):
        out[i] = row[_cell(width, seen[i], column)]
        for k in range(i):
            out[i] -= factor[i * width + k] * out[k]
        out[i] *= factor[i * width + i]
    for i in range(count - 1, -1, -1):
        for k in range(i + 1, count):
            out[i] -= factor[k * width + i] * out[k]
        out[i] *= factor[i * width + i]


@part
def _transpose(
    values: Pointer, width: int, rows: Pointer, size: int, seen: Pointer, count: int, out: Pointer
) -> None:
    for lane in range(-(-size // _PASS) * _PASS):
        source = ahead(values, rows[min(lane, size - 1)] * width)
        for i in range(count):
            out[i * _BLOCK + lane] = source[seen[i]]


@kernel
def score(
    values: Floats, order: Ints, edges: Ints, base: Ints, offsets: Ints, table: Floats, out: Floats
) -> None:
    width, cells = values.shape[1], len(offsets)
    band = width if table.shape[1] > 2 * width else 0
    seen_array, factors = np.empty(width, np.int64), np.empty((cells, width * (band + 1) + 1))
    work = np.empty((2 * width + 1) * _BLOCK)
    seen, block, data = pointer(seen_array), pointer(work), pointer(values)
    white, squares = ahead(block, width * _BLOCK), ahead(block, 2 * width * _BLOCK)
    for run in range(len(edges) - 1):
        first = order[edges[run]]
        count = _observed(ahead(data, first * width), width, seen)
        for cell in range(cells):
            row = pointer(table[base[first] + offsets[cell]])
            factors[cell, -1] = _factorise(row, width, band, seen, count, pointer(factors[cell]))
        for start in range(edges[run], edges[run + 1], _BLOCK):
            rows, size = ahead(pointer(order), start), min(_BLOCK, edges[run + 1] - start)
            _transpose(data, width, rows, size, seen, count, block)
            for cell in range(cells):
                means = ahead(pointer(table), (base[first] + offsets[cell]) * table.shape[1])
                factor = ahead(pointer(factors), cell * factors.shape[1])
                for lane in range(0, size, _PASS):
                    _whiten(
                        ahead(block, lane),
                        means,
                        seen,
                        count,
                        factor,
                        band,
                        white,
                        ahead(squares, lane),
                    )
                results, constant = ahead(pointer(out), cell), factors[cell, -1]
                for lane in range(size):
                    results[rows[lane] * cells] = constant - 0.5 * squares[lane]
    work[0] = seen_array[0]  # the arrays must outlive their pointers


@part
def _whiten(
    block: Pointer,
    means: Pointer,
    seen: Pointer,
    count: int,
    factor: Pointer,
    band: int,
    white: Pointer,
    squares: Pointer,
) -> None:
    """The squared Mahalanobis distances of four vectors of rows."""
    sum_a = sum_b = sum_c = sum_d = spread(0.0)
    for i in range(count):
        mean, source = spread(means[seen[i]]), ahead(block, i * _BLOCK)
        a, b = minus(load(source, 0), mean), minus(load(source, WIDTH), mean)
        c, d = minus(load(source, 2 * WIDTH), mean), minus(load(source, 3 * WIDTH), mean)
        for j in range(i if band else 0):
            by, z = spread(factor[i * band + j]), ahead(white, j * _PASS)
            a, b = minus(a, times(by, load(z, 0))), minus(b, times(by, load(z, WIDTH)))
            c = minus(c, times(by, load(z, 2 * WIDTH)))
            d = minus(d, times(by, load(z, 3 * WIDTH)))
        by = spread(factor[i * band + i])
        a, b, c, d = times(a, by), times(b, by), times(c, by), times(d, by)
        if band:
            _store_four(ahead(white, i * _PASS), a, b, c, d)
        sum_a, sum_b = plus(sum_a, times(a, a)), plus(sum_b, times(b, b))
        sum_c, sum_d = plus(sum_c, times(c, c)), plus(sum_d, times(d, d))
    _store_four(squares, sum_a, sum_b, sum_c, sum_d)


@part
def _store_four(out: Pointer, a: Pointer, b: Pointer, c: Pointer, d: Pointer) -> None:
    store(out, 0, a)
    store(out, WIDTH, b)
    store(out, 2 * WIDTH, c)
    store(out, 3 * WIDTH, d)


@part
def _add_moments(
    block: Pointer, weights: Pointer, size: int, count: int, means: Pointer, seen: Pointer,
    band: int, centred: Pointer, sums: Pointer, products: Pointer,
) -> None:  # fmt: skip
    weighted = ahead(centred, count * _BLOCK)
    for i in range(count):
        mean, first, second = spread(means[seen[i]]), spread(0.0), spread(0.0)
        for lane in range(0, size, WIDTH):
            apart = minus(load(block, i * _BLOCK + lane), mean)
            term = times(apart, load(weights, lane))
            first, second = plus(first, term), plus(second, times(term, apart))
            if band:
                store(centred, i * _BLOCK + lane, apart)
                store(weighted, lane, term)
        sums[i] += total(first)
        products[i * band + i] += total(second)
        for j in range(0, i if band else 0, 2):  # two at a time; the spare one is the diagonal
            left, right, pair = spread(0.0), spread(0.0), ahead(centred, j * _BLOCK)
            for lane in range(0, size, WIDTH):
                term = load(weighted, lane)
                left = plus(left, times(term, load(pair, lane)))
                right = plus(right, times(term, load(pair, _BLOCK + lane)))
            products[i * band + j] += total(left)
            products[i * band + j + 1] += total(right) if j + 1 < i else 0.0


@kernel
def gather(
    values: Floats,
    order: Ints,
    edges: Ints,
    base: Ints,
    offsets: Ints,
    table: Floats,
    flows: Floats,
    totals: Floats,
) -> None:
    """Add each table row's expected moments about its means, laid out as the row is, and then its
    weight. A blank column counts with its conditional mean and covariance."""
    width, cells = values.shape[1], len(offsets)
    band = width if table.shape[1] > 2 * width else 0
    seen_array, moments = np.empty(width, np.int64), np.empty((cells, width * (band + 2) + 1))
    work = np.empty((2 * width + 2) * _BLOCK + 3 * width * band)
    seen, weights, data = pointer(seen_array), pointer(work), pointer(values)
    block, centred = ahead(weights, _BLOCK), ahead(weights, (width + 1) * _BLOCK)
    for run in range(len(edges) - 1):
        first = order[edges[run]]
        count = _observed(ahead(data, first * width), width, seen)
        moments.fill(0.0)
        for start in range(edges[run], edges[run + 1], _BLOCK):
            rows, size = ahead(pointer(order), start), min(_BLOCK, edges[run + 1] - start)
            _transpose(data, width, rows, size, seen, count, block)
            for cell in range(cells):
                own, weight = ahead(pointer(moments), cell * moments.shape[1]), 0.0
                source = ahead(pointer(flows), cell)
                for lane in range(-(-size // WIDTH) * WIDTH):
                    weights[lane] = source[rows[lane] * cells] if lane < size else 0.0
                for lane in range(0, size, WIDTH):
                    weight += total(load(weights, lane))
                own[0] += weight
                means = ahead(pointer(table), (base[first] + offsets[cell]) * table.shape[1])
                sums, products = ahead(own, 1), ahead(own, 1 + width)
                _add_moments(
                    block, weights, size, count, means, seen, band, centred, sums, products
                )
        for cell in range(cells):
            at, spare = base[first] + offsets[cell], ahead(centred, (width + 1) * _BLOCK)
            own, row = pointer(moments[cell]), pointer(table[at])
            totals[at, -1] += own[0]
            _complete(own, row, width, band, seen, count, spare, pointer(totals[at]))
    work[0] = seen_array[0]  # the arrays must outlive their pointers


@routine
def _complete(
    own: Pointer,
    row: Pointer,
    width: int,
    band: int,
    seen: Pointer,
    count: int,
    spare: Pointer,
    out: Pointer,
) -> None:
    weight, sums, products = own[0], ahead(own, 1), ahead(own, 1 + width)
    for i in range(count):
        out[seen[i]] += sums[i]
        for j in range(0 if band else i, i + 1):
            out[_cell(width, seen[i], seen[j])] += products[i * band + j]
    if band and count < width:
        _factorise(row, width, band, seen, count, spare)
    slopes, blanks, passed = ahead(spare, width * band), ahead(spare, 2 * width * band), 0
    for column in range(width):
        if passed < count and seen[passed] == column:
            passed += 1
        elif not band:
            out[width + column] += weight * row[width + column]
        else:
            number = column - passed
            blanks[number], slope = column, ahead(slopes, number * width)
            _regress(row, width, seen, count, spare, column, slope)
            for other in range(number + 1):
                at = _cell(width, column, int(blanks[other]))
                out[at] += weight * row[at]
            for i in range(count):
                out[column] += slope[i] * sums[i]
                cross = 0.0
                for j in range(count):
                    cross += slope[j] * products[max(i, j) * band + min(i, j)]
                out[_cell(width, column, seen[i])] += cross
                excess = cross - weight * row[_cell(width, column, seen[i])]
                for other in range(number + 1):
                    out[_cell(width, column, int(blanks[other]))] += (
                        excess * slopes[other * width + i]
                    )


@kernel
def fill_blanks(
    values: Floats,
    order: Ints,
    edges: Ints,
    base: Ints,
    offsets: Ints,
    table: Floats,
    chances: Floats,
    out: Floats,
) -> None:
    """Add each blank's conditional mean under each setting, times the setting's chance."""
    width = values.shape[1]
    seen, factor, slope = np.empty(width, np.int64), np.empty(width * width), np.empty(width)
    for run in range(len(edges) - 1):
        first = order[edges[run]]
        count = _observed(pointer(values[first]), width, pointer(seen))
        count *= table.shape[1] > 2 * width
        for cell in range(len(offsets)):
            row = pointer(table[base[first] + offsets[cell]])
            _factorise(row, width, width, pointer(seen), count, pointer(factor))
            for column in range(width):
                if math.isnan(values[first, column]):
                    _regress(
                        row, width, pointer(seen), count, pointer(factor), column, pointer(slope)
                    )
                    for member in order[edges[run] : edges[run + 1]]:
                        mean = row[column]
                        for i in range(count):
                            mean += slope[i] * (values[member, seen[i]] - row[seen[i]])
                        out[member, column] += chances[member, cell] * mean
