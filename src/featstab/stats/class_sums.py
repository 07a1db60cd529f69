"""Class means and the squares about them, read straight from the rows of a whole dataset."""

import numpy as np

from featstab.support.kernels import kernel

#: The sums of so many genes stay in the processor's cache.
GENES_AT_ONCE = 16384


@kernel(error_model="numpy")
def _add_class(X: np.ndarray, rows: np.ndarray, means: np.ndarray, within: np.ndarray) -> None:
    """Turn `means`, which are 0, into those of these rows, and add the rows' squares to `within`."""
    for start in range(0, X.shape[1], GENES_AT_ONCE):
        end = start + GENES_AT_ONCE
        # Measured from one of its own samples, a constant class has exactly no variance.
        origin, sums, squares = X[rows[0], start:end], means[start:end], within[start:end]
        # Memory delivers four rows at once twice as fast. The origin fills up the last four, and adds 0.
        for i in range(1, len(rows), 4):
            first = X[rows[i], start:end]
            second = X[rows[i + 1], start:end] if i + 1 < len(rows) else origin
            third = X[rows[i + 2], start:end] if i + 2 < len(rows) else origin
            fourth = X[rows[i + 3], start:end] if i + 3 < len(rows) else origin
            for j in range(len(origin)):
                zero = origin[j]
                a, b, c, d = first[j] - zero, second[j] - zero, third[j] - zero, fourth[j] - zero
                sums[j] = sums[j] + a + b + c + d
                squares[j] = squares[j] + a * a + b * b + c * c + d * d
        for j in range(len(origin)):
            squares[j] -= sums[j] * sums[j] / len(rows)
            sums[j] = origin[j] + sums[j] / len(rows)


def class_sums(X: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Give a row of means for each class, and then one of the squares within all classes.

    Args:
        X: Samples x genes.
        rows: The samples of the first class, then those of the second, and so on.
        counts: The number of samples in each class.
    """
    if not counts.all():
        raise ValueError("a class has no sample")
    found, X = np.zeros((len(counts) + 1, X.shape[1])), X.view()
    X.flags.writeable = False  # Otherwise the kernel is compiled again for a read-only matrix.
    for label, members in enumerate(np.split(rows, counts.cumsum()[:-1])):
        _add_class(X, members, found[label], found[-1])
    return found
