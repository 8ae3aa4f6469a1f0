"""AnnData's h5ad, read with h5py by its documented layout: anndata itself holds pandas back."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells, check_entries, check_unpacked
from rpcore.errors import require
from rpcore.reading.formats.frames import as_strings, choose_matrix, matrix_table, table_from_frame
from rpcore.reading.formats.input_file import InputFile, is_damaged, refusing_damage
from rpcore.reading.formats.table import ANNOTATION, NAMES, Format, Table
from rpcore.reading.options import ReadOptions

_WHAT = "h5ad file"


def is_hdf5(source: InputFile) -> bool:
    return source.head.startswith(b"\x89HDF\r\n\x1a\n")


def read_h5ad(source: InputFile, options: ReadOptions) -> Table:
    import h5py  # only these files need it

    name = source.name
    with refusing_damage(name, _WHAT), source.open() as stream, h5py.File(stream, "r") as file:
        _require_self_contained(name, file)
        places = _matrices(file)
        require(
            places and "obs" in file,
            f"{name} is an HDF5 file, but not AnnData with a matrix. Save it with anndata's "
            "write_h5ad, or as Matrix Market or npz.",
        )
        key, notes = choose_matrix(name, list(places), options.matrix)
        values = _matrix(name, file[places[key]])
        if places[key].startswith("obsm/"):
            features = [f"{key}_{n}" for n in range(1, values.shape[-1] + 1)]
        else:
            genes = file["raw/var" if key == "raw" else "var"]
            features = list(as_strings(_index(name, genes)))
        samples = table_from_frame(name, _observations(name, file["obs"]))
    table = matrix_table(name, Format("h5ad", matrix=key), values, features, samples)
    table.account.notes.extend(notes)
    roles = dict.fromkeys(table.columns, ANNOTATION) | {table.columns[0]: NAMES}
    return replace(table, roles=roles)


def _require_self_contained(name: str, file: Any) -> None:
    """Refuse links into other files, which the sender of this one has no business reading."""
    import h5py

    def leads_out(path: str, link: Any) -> object:
        if isinstance(link, h5py.HardLink):
            node = file[path]
            return (isinstance(node, h5py.Dataset) and (node.is_virtual or node.external)) or None
        return isinstance(link, h5py.ExternalLink) or None

    require(
        not file.visititems_links(leads_out),
        f"{name} keeps some of its data in other files. Save it as one file.",
    )


def _matrices(file: Any) -> dict[str, str]:
    """Return where each matrix with a row for every cell is, by the name that users know it by."""
    places = {"X": "X", "raw": "raw/X"}
    for group in "layers", "obsm":
        if hasattr(file.get(group), "keys"):
            places = places | {key: f"{group}/{key}" for key in file[group] if key not in places}
    return {
        key: place
        for key, place in places.items()
        if place in file and len(_shape(file[place])) == 2
    }


def _shape(node: Any) -> tuple[int, ...]:
    if hasattr(node, "shape"):
        return tuple(node.shape or ())
    return tuple(map(int, node.attrs.get("shape", node.attrs.get("h5sparse_shape", ()))))


def _matrix(name: str, node: Any) -> Any:
    from scipy.sparse import csc_array, csr_array

    shape = _shape(node)
    if hasattr(node, "shape"):
        return _array(name, node)
    check_entries(name, shape[0], shape[1], node["data"].size)
    layout = str(node.attrs.get("encoding-type", node.attrs.get("h5sparse_format")))
    data, indices, starts = (_array(name, node[part]) for part in ("data", "indices", "indptr"))
    kind = csc_array if "csc" in layout else csr_array
    return kind((data.astype(np.float64), indices, starts), shape=shape)


def _array(name: str, node: Any) -> np.ndarray:
    check_cells(name, node.shape[0], math.prod(node.shape[1:]))
    check_unpacked(name, node.size * node.dtype.itemsize)
    # HDF5 makes up whatever was never written, so a shape alone costs a file nothing.
    require(not node.size or node.id.get_storage_size(), is_damaged(name, _WHAT))
    return node[()]


def _index(name: str, frame: Any) -> Any:
    if hasattr(frame, "shape"):  # before anndata 0.7, a frame was an array of records
        return _array(name, frame)[frame.dtype.names[0]]
    return _column(name, frame, frame.attrs["_index"])


def _observations(name: str, obs: Any) -> pd.DataFrame:
    """Return the names of the cells, and then every column about them."""
    if hasattr(obs, "shape"):
        records = _array(name, obs)
        return pd.DataFrame({field: records[field] for field in records.dtype.names or ()})
    index = obs.attrs["_index"]
    keys = [key for key in as_strings(np.ravel(obs.attrs["column-order"])) if key != index]
    columns = [_index(name, obs), *(_column(name, obs, key) for key in keys)]
    title = "obs_names" if index == "_index" else index
    return pd.DataFrame(dict(enumerate(columns))).set_axis([title, *keys], axis=1)


def _column(name: str, frame: Any, key: str) -> np.ndarray:
    node = frame[key]
    if hasattr(node, "shape"):
        if "categories" not in node.attrs:
            return _array(name, node)
        codes, categories = _array(name, node), _array(name, node.file[node.attrs["categories"]])
    elif "codes" in node:
        codes, categories = _array(name, node["codes"]), _column(name, node, "categories")
    else:
        values = _array(name, node["values"]).astype(object)
        values[_array(name, node["mask"])] = None
        return values
    return np.append(categories.astype(object), [None])[codes]
