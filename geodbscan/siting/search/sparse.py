"""The matrix of sites by cells, in the forms that the searches need."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from geodbscan._core.arrays import Ints


class Sparse(NamedTuple):
    """A sparse matrix as plain arrays, which compiled kernels can read.

    Kernels cast its indexes to unsigned numbers in their inner loops. That spares numba's test for
    a negative index.

    Attributes
    ----------
    first
        Row i fills the slots `first[i]:first[i + 1]` of the other two arrays.
    column, value
        By slot: the entry's column, and the entry.
    """

    first: Ints
    column: Ints
    value: Ints

    @classmethod
    def of(cls, matrix: csr_array | csc_array) -> "Sparse":
        """The rows of a CSR matrix, or the columns of a CSC one as rows."""
        columns = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64), columns, matrix.data)


def as_ones(matrix: csr_array) -> csr_array:
    """The matrix with 1 for each entry: which cells each site covers, however long the walk."""
    return csr_array((np.ones(matrix.nnz, np.int16), matrix.indices, matrix.indptr), matrix.shape)
