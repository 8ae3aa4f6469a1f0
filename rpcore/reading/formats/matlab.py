"""MATLAB's files as named variables: up to version 7 through SciPy, and 7.3 through h5py."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rpcore.data.limits import check_entries
from rpcore.reading.formats import hdf5
from rpcore.reading.formats.frames import as_strings
from rpcore.reading.formats.input_file import InputFile, refusing_damage
from rpcore.reading.formats.table import Table
from rpcore.reading.formats.variables import Found, Route, Variable, table_of_nested
from rpcore.reading.options import ReadOptions

_IN_MATLAB = "Save numbers and cell arrays of text, or export a table with writetable."


def is_matlab(source: InputFile) -> bool:
    """Recognise versions 5 to 7.3 by their header. Version 4 has none."""
    if source.head.startswith(b"MATLAB ") and source.head[126:128] in (b"IM", b"MI"):
        return True
    return (
        source.name.lower().endswith(".mat") and b"\0\0" in source.head[:4] + source.head[124:128]
    )


def read_matlab(source: InputFile, options: ReadOptions) -> Table:
    from scipy.io import loadmat

    if source.head[512:516] == b"\x89HDF":
        with hdf5.opened(source) as file:
            found = list(_in_hdf5(source.name, file, ()))
            return table_of_nested(source.name, "mat", found, _IN_MATLAB, options)
    with refusing_damage(source.name, "MATLAB file"), source.open() as stream:
        content = loadmat(stream)
    named = [(key, value) for key, value in content.items() if not key.startswith("__")]
    found = [one for key, value in named for one in _in_matlab(value, (key,))]
    return table_of_nested(source.name, "mat", found, _IN_MATLAB, options)


def _in_matlab(value: Any, path: Route) -> Iterator[Found]:
    """Yield the variables within one of SciPy's values."""
    if value is None:  # an empty struct
        return
    if type(value).__name__ in ("MatlabOpaque", "MatlabFunction") or isinstance(value, str):
        yield path, "a MATLAB table, string, categorical or other object"
    elif value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _in_matlab(value[field].item(), (*path, field))
    elif value.dtype.names:
        for field in value.dtype.names:
            yield from _in_cells(value[field], (*path, field))
    elif value.dtype == object:
        yield from _in_cells(value, path)
    else:
        yield path, Variable.of(value)


def _in_cells(cells: np.ndarray, path: Route) -> Iterator[Found]:
    """Yield a cell array of single values as one variable, and any other cell by cell."""
    if all(
        isinstance(cell, np.ndarray) and cell.size <= 1 and cell.dtype.kind in "Ubiuf"
        for cell in cells.flat
    ):
        values = np.array([cell.item() if cell.size else None for cell in cells.flat], object)
        yield path, Variable.of(values.reshape(cells.shape))
    else:
        for position, cell in enumerate(cells.ravel("F"), 1):
            yield from _in_matlab(cell, (*path[:-1], f"{path[-1]}{{{position}}}"))


def _in_hdf5(name: str, group: Any, path: Route) -> Iterator[Found]:
    """Yield the variables of version 7.3, which stores each array transposed."""
    for key, node in group.items():
        kind = as_strings(node.attrs.get("MATLAB_class", ""))
        if key.startswith("#") or node.attrs.get("MATLAB_empty"):
            continue
        if "MATLAB_object_decode" in node.attrs:
            yield (*path, key), f"a MATLAB {kind or 'object'}"
        elif "MATLAB_sparse" in node.attrs:
            yield (*path, key), Variable.of(_sparse_in_hdf5(name, node))
        elif not hasattr(node, "shape"):
            yield from _in_hdf5(name, node, (*path, key))
        elif node.dtype.kind in "biuf" and kind != "char":
            yield (*path, key), Variable(node.shape[::-1], partial(_array_in_hdf5, name, node))
        else:
            yield from _in_matlab(_array_in_hdf5(name, node), (*path, key))


def _array_in_hdf5(name: str, node: Any) -> np.ndarray:
    """Return numbers, text or cells as SciPy gives those of earlier versions."""
    if not hasattr(node, "shape") or node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    values = hdf5.array_of(name, node).T
    if as_strings(node.attrs.get("MATLAB_class", "")) == "char":
        return np.array(["".join(map(chr, row)) for row in values.reshape(len(values), -1)])
    if values.dtype.names:  # the two parts of complex numbers
        return values["real"] + 1j * values["imag"]
    if values.dtype != object:
        return values
    cells = np.empty(values.shape, object)
    for place, reference in np.ndenumerate(values):
        cells[place] = _array_in_hdf5(name, node.file[reference])
    return cells


def _sparse_in_hdf5(name: str, node: Any) -> Any:
    from scipy.sparse import csc_array

    shape = int(node.attrs["MATLAB_sparse"]), node["jc"].size - 1
    if "data" not in node:
        return csc_array(shape)
    check_entries(name, *shape, node["data"].size)
    data, rows, starts = (hdf5.array_of(name, node[part]) for part in ("data", "ir", "jc"))
    return csc_array((data, rows.astype(np.int64), starts.astype(np.int64)), shape=shape)
