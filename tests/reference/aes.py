"""AES-128 (FIPS 197) on many blocks at once."""

import numpy as np

# Multiplication by x in the field of 256 elements.
DOUBLE = np.array([(b << 1) ^ (0x11B if b & 0x80 else 0) for b in range(256)], np.uint8)
# A block is four columns of four bytes.
SHIFT_ROWS = [(j + 4 * (j % 4)) % 16 for j in range(16)]


def substitution_box():
    powers = [1]  # Of x + 1, which generates the field.
    for _ in range(254):
        powers.append(powers[-1] ^ int(DOUBLE[powers[-1]]))
    inverse = np.zeros(256, int)
    inverse[powers] = [powers[-k] for k in range(255)]
    spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4
    return ((spread ^ spread >> 8 ^ 0x63) & 0xFF).astype(np.uint8)


SUBSTITUTE = substitution_box()


def round_keys(key):
    keys = [np.frombuffer(key, np.uint8).reshape(4, 4)]
    constant = 1
    for _ in range(10):
        twist = SUBSTITUTE[np.roll(keys[-1][3], -1)]
        twist[0] ^= constant
        keys.append(np.bitwise_xor.accumulate(keys[-1]) ^ twist)
        constant = DOUBLE[constant]
    return np.reshape(keys, (11, 16))


def mix_columns(state):
    columns = state.reshape(-1, 4)
    pairs = columns ^ columns[:, [1, 2, 3, 0]]
    return (columns ^ pairs ^ pairs[:, [2, 3, 0, 1]] ^ DOUBLE[pairs]).reshape(-1, 16)


def encrypt(key, blocks):
    """The rows of `blocks`, each 16 bytes, encrypted."""
    first, *middle, last = round_keys(key)
    state = blocks ^ first
    for round_key in middle:
        state = mix_columns(SUBSTITUTE[state[:, SHIFT_ROWS]]) ^ round_key
    return np.ascontiguousarray(SUBSTITUTE[state[:, SHIFT_ROWS]] ^ last)
