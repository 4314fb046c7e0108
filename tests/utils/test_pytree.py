"""Trees of containers."""

from collections import OrderedDict, namedtuple

import pytest

from rushlight.utils import _pytree as pytree


def test_a_tree_is_rebuilt_in_its_own_classes():
    tree = OrderedDict(a=[1, (2, None)], b=namedtuple("Pair", "x y")(3, {"c": 4}))
    leaves, structure = pytree.tree_flatten(tree)
    assert leaves == [1, 2, None, 3, 4] and repr(pytree.tree_unflatten(leaves, structure)) == repr(tree)
    assert pytree.tree_leaves(pytree.tree_map_only(int, str, tree)) == ["1", "2", None, "3", "4"]
    with pytest.raises(ValueError, match="differ"):
        pytree.tree_map(max, [1], (1,))
