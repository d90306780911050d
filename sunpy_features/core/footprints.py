"""The pixels of each feature, held sparsely so that their cost doesn't grow with the frame."""

from functools import cached_property

import numpy as np

__all__ = ["Footprints", "ragged_take"]


def ragged_take(offsets: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """
    Choose runs from a flat array.

    Parameters
    ----------
    offsets : `numpy.ndarray`
        Where each run starts, and the last one ends.
    index : `numpy.ndarray`
        Integers or booleans that select runs.

    Returns
    -------
    positions, offsets : `numpy.ndarray`
        Where the chosen runs' items are in the flat array, and their new offsets.
    """
    counts = np.diff(offsets)[index]
    new = np.concatenate([[0], np.cumsum(counts)])
    return np.repeat(offsets[:-1][index] - new[:-1], counts) + np.arange(new[-1]), new


class Footprints:
    """
    The pixels of several features.

    Parameters
    ----------
    pixels : `numpy.ndarray`
        Flat indices into the image, feature after feature.
    offsets : `numpy.ndarray`
        Feature ``i`` has ``pixels[offsets[i]:offsets[i + 1]]``, which is never empty.
    shape : `tuple` of `int`
        The image's shape.
    """

    def __init__(self, pixels: np.ndarray, offsets: np.ndarray, shape: tuple[int, ...]) -> None:
        self.pixels = np.asarray(pixels, dtype=np.int64)
        self.offsets = np.asarray(offsets, dtype=np.int64)
        self.shape = (int(shape[0]), int(shape[1]))

    @classmethod
    def from_pixels(cls, pixels: np.ndarray, labels: np.ndarray, shape: tuple[int, ...]) -> Footprints:
        """
        Collect features, in the order of their labels.

        Parameters
        ----------
        pixels, labels : `numpy.ndarray`
            Flat indices into the image, and the label of each.
        shape : `tuple` of `int`
            The image's shape.
        """
        counts = np.bincount(labels)
        return cls(pixels[np.argsort(labels, kind="stable")], np.append(0, np.cumsum(counts[counts > 0])), shape)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __add__(self, other: Footprints) -> Footprints:
        offsets = np.append(self.offsets, self.offsets[-1] + other.offsets[1:])
        return Footprints(np.append(self.pixels, other.pixels), offsets, self.shape)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Footprints)
            and self.shape == other.shape
            and np.array_equal(self.offsets, other.offsets)
            and np.array_equal(self.pixels, other.pixels)
        )

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of pixels in each feature."""
        return np.diff(self.offsets)

    @cached_property
    def owner(self) -> np.ndarray:
        """The feature that each pixel belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def x(self) -> np.ndarray:
        """The column of each pixel."""
        return self.pixels % self.shape[1]

    @cached_property
    def y(self) -> np.ndarray:
        """The row of each pixel."""
        return self.pixels // self.shape[1]

    def span(self, index: int) -> slice:
        """Where the feature ``index`` lies in the per-pixel arrays."""
        return slice(self.offsets[index], self.offsets[index + 1])

    def values(self, image: np.ndarray) -> np.ndarray:
        """The value of ``image``, which has the footprints' shape, at each pixel."""
        return image[self.y, self.x]

    def reduce(self, ufunc: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Reduce per-pixel ``values`` to one for each feature, with a ``ufunc`` such as `numpy.maximum`."""
        return ufunc.reduceat(values, self.offsets[:-1], axis=0)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """The sum of per-pixel ``values`` over each feature."""
        return self.reduce(np.add, np.asarray(values, dtype=float))

    def mean(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The mean of per-pixel ``values`` over each feature, with per-pixel ``weights`` if they are given."""
        weights = np.ones(len(values)) if weights is None else weights
        return (self.sum((values.T * weights).T).T / self.sum(weights)).T

    def take(self, index: np.ndarray) -> Footprints:
        """The features that ``index``, an integer or boolean array, selects."""
        positions, offsets = ragged_take(self.offsets, index)
        return Footprints(self.pixels[positions], offsets, self.shape)

    def to_labels(self) -> np.ndarray:
        """The label image: ``i + 1`` on feature ``i``, and 0 elsewhere."""
        labels = np.zeros(self.shape, dtype=np.int32)
        labels.ravel()[self.pixels] = self.owner + 1
        return labels
