"""A read-only hash table that kernels can use: text is hashed to a 48-bit key, which maps to a 15-bit value."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from phishtree.runtime.kernels import frozen, inlined

SEED = np.uint64(0x243F6A8885A308D3)
MIXER = np.uint64(0x9E3779B97F4A7C15)
VALUE_BITS = 15
VALUE_MASK = (1 << VALUE_BITS) - 1
BUCKET_BITS = 15


class HashTable(NamedTuple):
    """Sorted entries, each `key << VALUE_BITS | value`, and where each bucket of equal leading bits starts."""

    entries: np.ndarray
    starts: np.ndarray


def indexed(entries: np.ndarray) -> HashTable:
    sizes = np.bincount(entries >> (63 - BUCKET_BITS), minlength=1 << BUCKET_BITS)
    return HashTable(frozen(entries), frozen(np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)))


def table_of_keys(keys: np.ndarray, values: np.ndarray) -> HashTable:
    return indexed(np.sort(keys << VALUE_BITS | values))


def table_of_texts(values: Mapping[str, int]) -> HashTable:
    with np.errstate(over="ignore"):
        keys = [key_of.plain(hash_onto.plain(SEED, text.encode(), 0, len(text))) for text in values]
    return table_of_keys(np.array(keys, np.int64), np.array(list(values.values()), np.int64))


@inlined
def mix(state: np.uint64, byte: int) -> np.uint64:
    return (state ^ np.uint64(byte)) * MIXER


@inlined
def hash_onto(state: np.uint64, text: np.ndarray, start: int, end: int) -> np.uint64:
    for at in range(start, end):
        state = mix(state, text[at])
    return state


@inlined
def key_of(state: np.uint64) -> np.int64:
    return np.int64(state >> np.uint64(VALUE_BITS + 1))


@inlined
def find(table: HashTable, key: int) -> int:
    """The key's value, or 0 if it has none."""
    bucket = key >> (63 - VALUE_BITS - BUCKET_BITS)
    for at in range(table.starts[bucket], table.starts[bucket + 1]):
        if table.entries[at] >> VALUE_BITS == key:
            return table.entries[at] & VALUE_MASK
    return 0
