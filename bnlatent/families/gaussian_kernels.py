"""Kernels for Gaussian nodes.

Rows come in *runs* that have the same columns blank and the same known parents, so that a run
needs one Cholesky factor for each setting. A run is taken a *tile* at a time, transposed so that
its rows lie along the vector lanes. Everything is centred on the mean first, which keeps tight
clusters accurate.

The kernels share these arguments:

- `values` is (row, column), with NaN for a blank; it has `width` columns.
- Run r is the rows `order[edges[r] : edges[r + 1]]`.
- Under each setting of its unobserved parents, a row uses table row `base[row] + offsets[setting]`.
- A table row holds the means, the variances, and any covariances above the diagonal, row by row.

Within them, `seen` lists a run's `count` observed columns. Cell (i, j) of a triangular matrix lies
at i × `band` + j, where `band` is the width; or 0 for a diagonal covariance, which makes the same
code keep the diagonal alone.
"""

import math

import numpy as np

from bnlatent.support.arrays import Floats, Ints
from bnlatent.support.compiled import Pointer, ahead, kernel, part, pointer, routine
from bnlatent.support.lanes import WIDTH, load, minus, plus, spread, store, times, total

_TILE = 16 * WIDTH  # rows: 512 bytes a column, so a tile stays in the first cache for all settings
_STRIP = 4 * WIDTH  # rows whitened together: four sums that do not wait for one another

_WEIGHT, _SUMS = range(2)
"""A setting's moments: its weight, each observed column's sum, and then their products."""


@part
def _cell(width: int, a: int, b: int) -> int:
    """Where a table's row holds the covariance of two columns."""
    low, high = min(a, b), max(a, b)
    in_earlier_rows = low * (2 * width - low - 1) // 2
    return width + a if a == b else 2 * width + in_earlier_rows + high - low - 1


@part
def _observed(values: Pointer, width: int, seen: Pointer) -> int:
    """List a row's observed columns, and return their number."""
    count = 0
    for column in range(width):
        seen[count] = column
        count += not math.isnan(values[column])
    return count


@routine
def _factorise(
    row: Pointer, width: int, band: int, seen: Pointer, count: int, out: Pointer
) -> float:
    """The Cholesky factor of the observed columns, with its diagonal inverted so that its users
    need not divide. Returns the log of the density's constant."""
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
    """The coefficients of one column on the observed ones, by solving forwards and then back."""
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
    """Copy some rows into a (column, row) tile. The last row fills up the last strip."""
    for lane in range(-(-size // _STRIP) * _STRIP):
        source = ahead(values, rows[min(lane, size - 1)] * width)
        for i in range(count):
            out[i * _TILE + lane] = source[seen[i]]


@kernel
def write_logs(
    values: Floats, order: Ints, edges: Ints, base: Ints, offsets: Ints, table: Floats, out: Floats
) -> None:
    """Write each (row, setting)'s log-density."""
    width, settings = values.shape[1], len(offsets)
    band = width if table.shape[1] > 2 * width else 0
    seen_array = np.empty(width, np.int64)
    factors = np.empty((settings, width * (band + 1) + 1))  # each ends with its constant
    work = np.empty((2 * width + 1) * _TILE)
    seen, data = pointer(seen_array), pointer(values)
    tile = pointer(work)
    white = ahead(tile, width * _TILE)  # one strip, whitened
    squares = ahead(white, width * _TILE)  # each row's squared distance
    for run in range(len(edges) - 1):
        first = order[edges[run]]
        count = _observed(ahead(data, first * width), width, seen)
        for setting in range(settings):
            row = pointer(table[base[first] + offsets[setting]])
            factor = pointer(factors[setting])
            factors[setting, -1] = _factorise(row, width, band, seen, count, factor)
        for start in range(edges[run], edges[run + 1], _TILE):
            rows, size = ahead(pointer(order), start), min(_TILE, edges[run + 1] - start)
            _transpose(data, width, rows, size, seen, count, tile)
            for setting in range(settings):
                means = ahead(pointer(table), (base[first] + offsets[setting]) * table.shape[1])
                factor = ahead(pointer(factors), setting * factors.shape[1])
                for lane in range(0, size, _STRIP):
                    strip = ahead(tile, lane)
                    _whiten(strip, means, seen, count, factor, band, white, ahead(squares, lane))
                results, constant = ahead(pointer(out), setting), factors[setting, -1]
                for lane in range(size):
                    results[rows[lane] * settings] = constant - 0.5 * squares[lane]
    work[0] = seen_array[0]  # the arrays must outlive their pointers


@part
def _whiten(
    strip: Pointer,
    means: Pointer,
    seen: Pointer,
    count: int,
    factor: Pointer,
    band: int,
    white: Pointer,
    squares: Pointer,
) -> None:
    """The squared Mahalanobis distances of a strip, whose four vectors are a, b, c and d."""
    sum_a = sum_b = sum_c = sum_d = spread(0.0)
    for i in range(count):
        mean, source = spread(means[seen[i]]), ahead(strip, i * _TILE)
        a, b = minus(load(source, 0), mean), minus(load(source, WIDTH), mean)
        c, d = minus(load(source, 2 * WIDTH), mean), minus(load(source, 3 * WIDTH), mean)
        for j in range(i if band else 0):
            by, earlier = spread(factor[i * band + j]), ahead(white, j * _STRIP)
            a = minus(a, times(by, load(earlier, 0)))
            b = minus(b, times(by, load(earlier, WIDTH)))
            c = minus(c, times(by, load(earlier, 2 * WIDTH)))
            d = minus(d, times(by, load(earlier, 3 * WIDTH)))
        by = spread(factor[i * band + i])
        a, b, c, d = times(a, by), times(b, by), times(c, by), times(d, by)
        if band:
            _store_four(ahead(white, i * _STRIP), a, b, c, d)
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
    tile: Pointer,
    weights: Pointer,
    size: int,
    count: int,
    means: Pointer,
    seen: Pointer,
    band: int,
    centred: Pointer,
    sums: Pointer,
    products: Pointer,
) -> None:
    """Add a tile's weighted sums and products about the means. `centred` is scratch."""
    weighted = ahead(centred, count * _TILE)
    for i in range(count):
        mean, first, second = spread(means[seen[i]]), spread(0.0), spread(0.0)
        for lane in range(0, size, WIDTH):
            apart = minus(load(tile, i * _TILE + lane), mean)
            term = times(apart, load(weights, lane))
            first, second = plus(first, term), plus(second, times(term, apart))
            if band:
                store(centred, i * _TILE + lane, apart)
                store(weighted, lane, term)
        sums[i] += total(first)
        products[i * band + i] += total(second)
        for j in range(0, i if band else 0, 2):  # two at a time; the spare one is the diagonal
            left, right, pair = spread(0.0), spread(0.0), ahead(centred, j * _TILE)
            for lane in range(0, size, WIDTH):
                term = load(weighted, lane)
                left = plus(left, times(term, load(pair, lane)))
                right = plus(right, times(term, load(pair, _TILE + lane)))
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
    width, settings = values.shape[1], len(offsets)
    band = width if table.shape[1] > 2 * width else 0
    seen_array = np.empty(width, np.int64)
    moments = np.empty((settings, _SUMS + width * (band + 2)))
    work = np.empty((2 * width + 2) * _TILE + 3 * width * band)
    seen, data = pointer(seen_array), pointer(values)
    weights = pointer(work)  # of a tile's rows, under one setting
    tile = ahead(weights, _TILE)
    centred = ahead(tile, width * _TILE)  # with one more column, for a weighted copy
    spare = ahead(centred, (width + 1) * _TILE)  # three matrices for `_complete`
    for run in range(len(edges) - 1):
        first = order[edges[run]]
        count = _observed(ahead(data, first * width), width, seen)
        moments.fill(0.0)
        for start in range(edges[run], edges[run + 1], _TILE):
            rows, size = ahead(pointer(order), start), min(_TILE, edges[run + 1] - start)
            _transpose(data, width, rows, size, seen, count, tile)
            for setting in range(settings):
                own, weight = ahead(pointer(moments), setting * moments.shape[1]), 0.0
                source = ahead(pointer(flows), setting)
                for lane in range(-(-size // WIDTH) * WIDTH):  # up to whole vectors
                    weights[lane] = source[rows[lane] * settings] if lane < size else 0.0
                for lane in range(0, size, WIDTH):
                    weight += total(load(weights, lane))
                own[_WEIGHT] += weight
                means = ahead(pointer(table), (base[first] + offsets[setting]) * table.shape[1])
                sums, products = ahead(own, _SUMS), ahead(own, _SUMS + width)
                _add_moments(tile, weights, size, count, means, seen, band, centred, sums, products)
        for setting in range(settings):
            at = base[first] + offsets[setting]
            own, row = pointer(moments[setting]), pointer(table[at])
            totals[at, -1] += own[_WEIGHT]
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
    """Add a run's `own` moments to a table row's, with those that its blank columns should have.

    A blank is its regression on the observed columns plus noise, so its moments follow from theirs.
    """
    weight, sums, products = own[_WEIGHT], ahead(own, _SUMS), ahead(own, _SUMS + width)
    for i in range(count):
        out[seen[i]] += sums[i]
        for j in range(0 if band else i, i + 1):
            out[_cell(width, seen[i], seen[j])] += products[i * band + j]
    if band and count < width:
        _factorise(row, width, band, seen, count, spare)
    slopes = ahead(spare, width * band)  # (blank, observed column)
    blanks = ahead(slopes, width * band)  # the blank columns so far, as floats
    passed = 0  # the observed columns so far
    for column in range(width):
        if passed < count and seen[passed] == column:
            passed += 1
        elif not band:
            out[width + column] += weight * row[width + column]
        else:
            number = column - passed
            blanks[number] = column
            slope = ahead(slopes, number * width)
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
                # Two blanks covary as the table says, corrected by how this run differs from it.
                excess = cross - weight * row[_cell(width, column, seen[i])]
                for other in range(number + 1):
                    at = _cell(width, column, int(blanks[other]))
                    out[at] += excess * slopes[other * width + i]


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
        if table.shape[1] <= 2 * width:  # with a diagonal covariance, the others say nothing
            count = 0
        for setting in range(len(offsets)):
            row = pointer(table[base[first] + offsets[setting]])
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
                        out[member, column] += chances[member, setting] * mean
