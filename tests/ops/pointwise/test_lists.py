"""The `_foreach_` functions."""

import rushlight as rl


def test_list_functions_take_keywords_and_a_number_as_a_base():
    x = rl.tensor([1.0, -2.0])
    assert rl._foreach_pow(2, [x])[0].tolist() == [2, 0.25]
    assert rl._foreach_add(self=[x], other=[x], alpha=2)[0].tolist() == [3, -6]
    assert rl._foreach_addcmul([x], [x], [x], scalars=[2])[0].tolist() == [3, 6]
    assert rl._foreach_powsum(rl._foreach_clone([x]), 3)[0].item() == 9
