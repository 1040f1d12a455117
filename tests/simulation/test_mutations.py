import pytest

from proofs.mutations import PACKAGE, ROOT, copy_without, first_fault, without
from proofs.rules import RULES


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_edit_still_fits_the_source_and_names_a_test_that_exists(rule):
    for file, text in without(rule).items():
        compile(text, file, "exec")
    file, name = rule.test.split("::")
    assert f"def {name}(" in (ROOT / file).read_text()


def test_the_promises_page_lists_each_rule_with_its_test():
    page = (ROOT / "docs/promises.md").read_text()
    for rule in RULES:
        assert f"| {rule.name} | `{rule.test.split('::')[1]}` |" in page


def test_the_simulation_finds_a_self_approval(tmp_path):
    [rule] = [rule for rule in RULES if rule.name == "Nobody approves their own request"]
    _, kind = first_fault(copy_without(rule, PACKAGE, tmp_path), 200)
    assert kind == "write without approval"
