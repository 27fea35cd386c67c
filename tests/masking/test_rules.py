import re

import pytest

from branchwise.masking import mask
from branchwise.masking.rules import all_rules


@pytest.mark.parametrize("example", [rule.example for rule in all_rules()])
def test_the_example_of_each_rule_is_masked_once_and_for_all(example):
    text = example.replace("\\n", "\n")
    masked = re.sub("«.*?»", "[masked]", text)
    assert mask(re.sub("[«»]", "", text)) == masked
    assert mask(masked) == masked
